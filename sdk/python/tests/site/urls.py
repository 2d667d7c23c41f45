from django.contrib import admin, auth
from django.http import HttpResponse
from django.urls import include, path
from rest_framework.authentication import BasicAuthentication
from rest_framework.authtoken.views import obtain_auth_token
from rest_framework.decorators import api_view, authentication_classes
from rest_framework.response import Response

from iplock.django import rate_limit, verify_code


def status_of(result):
    return HttpResponse(status=200 if result else 401)


def login_without_request(request):
    return status_of(auth.authenticate(**request.POST.dict()))


async def async_login(request):
    return status_of(await auth.aauthenticate(request, **request.POST.dict()))


def code(request):
    return status_of(verify_code(request, "ann", lambda: request.POST["code"] == "123456"))


@rate_limit(10, "1s")
@rate_limit(100, "1h", by=lambda request: request.headers.get("X-Key"), cost=2)
def order(request, id):
    return HttpResponse("order")


@rate_limit(5, 60, by="user")
async def async_order(request, id):
    return HttpResponse("order")


@api_view()
@authentication_classes([BasicAuthentication])
@rate_limit(5, "1m", by="user", scene="profile")
def profile(request):
    return Response(request.user.username)


urlpatterns = [
    path("admin/", admin.site.urls),
    path("accounts/", include("django.contrib.auth.urls")),
    path("login-without-request", login_without_request),
    path("async-login", async_login),
    path("code", code),
    path("orders/<int:id>", order),
    path("async-orders/<int:id>", async_order),
    path("api/profile", profile),
    path("api/token", obtain_auth_token),
]
