import os
import secrets
import tempfile
from pathlib import Path

INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "iplock.django"]
MIDDLEWARE = [
    "iplock.django.middleware.IplockMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
AUTHENTICATION_BACKENDS = ["iplock.django.backends.IplockBackend", "shop.accounts.ShopBackend"]
IPLOCK_SECOND_FACTOR = "shop.accounts.needs_code"

ROOT_URLCONF = "shop.urls"
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
ORDERS_LIMIT = int(os.environ.get("ORDERS_LIMIT", "3"))

# The rest suits only a demonstration: nothing outlives the process, the hasher is fast, and CSRF is off.
SECRET_KEY = secrets.token_hex()
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
_DATA = tempfile.TemporaryDirectory()
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": Path(_DATA.name, "shop.sqlite3"),
        "CONN_MAX_AGE": None,
        "OPTIONS": {"init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF", "timeout": 30},
    }
}
