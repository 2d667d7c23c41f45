from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User


class ShopBackend(ModelBackend):
    def authenticate(self, request, username=None, password=None, **kwargs):
        if username == "broken":
            raise ConnectionError("the directory is down")
        return super().authenticate(request, username, password, **kwargs)


def needs_code(user):
    return user.username == "careful"


def create_accounts():
    for name in ["careful", "broken", *(f"user{n}" for n in range(1, 21))]:
        User.objects.create_user(name, password="correct horse")
