"""A shop whose login, second factor and orders iplock guards."""

import os
import secrets
from typing import Annotated

from fastapi import Depends, FastAPI, Form, HTTPException, Request, Response
from starlette.middleware.sessions import SessionMiddleware

import iplock.fastapi
from iplock import AsyncClient

ORDERS_LIMIT = int(os.environ.get("ORDERS_LIMIT", "3"))
# These suit only a demonstration: a real shop keeps its secret, and stores slow hashes.
SECRET = secrets.token_hex()
PASSWORDS = dict.fromkeys(["careful", "broken", *(f"user{n}" for n in range(1, 21))], "correct horse")

Field = Annotated[str, Form()]

app = FastAPI(openapi_url=None)
app.add_middleware(SessionMiddleware, secret_key=SECRET)
app.add_middleware(iplock.fastapi.IplockMiddleware, client=AsyncClient(secret=SECRET))


def is_same(given: str, expected: str) -> bool:
    return secrets.compare_digest(given.encode(), expected.encode())


def find_user(username: str, password: str) -> str | None:
    if username == "broken":
        raise ConnectionError("the directory is down")
    if username in PASSWORDS and is_same(password, PASSWORDS[username]):
        return username
    return None


def needs_code(user: str) -> bool:
    return user == "careful"


@app.get("/")
async def home() -> str:
    return "The shop"


@app.get("/orders/{id}", dependencies=[Depends(iplock.fastapi.rate_limit(ORDERS_LIMIT, "1m"))])
async def order(id: int) -> dict[str, int]:
    return {"order": id}


@app.post("/login")
async def login(request: Request, response: Response, username: Field, password: Field) -> str:
    user = await iplock.fastapi.login(
        request, username, password, lambda: find_user(username, password), second_factor=needs_code
    )
    if user is None:
        raise HTTPException(401, "Wrong name or password")
    if needs_code(user):
        request.session["awaits_code"] = user
        response.status_code = 202
        return "Enter your code"
    request.session["user"] = user
    return "Welcome"


@app.post("/code")
async def enter_code(request: Request, code: Field) -> str:
    user = request.session.get("awaits_code")
    if user is None:
        raise HTTPException(401, "Log in first")
    if not await iplock.fastapi.verify_code(request, user, lambda: is_same(code, "123456")):
        raise HTTPException(401, "Wrong code")
    request.session["user"] = request.session.pop("awaits_code")
    return "Welcome"


@app.post("/reset")
async def reset(request: Request, username: Field, token: Field) -> str:
    if token != "demo":  # stands for a link by mail
        raise HTTPException(403, "Wrong token")
    await iplock.fastapi.reset(request, username)
    return "Log in again"
