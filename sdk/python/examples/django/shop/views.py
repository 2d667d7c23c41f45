from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.http import HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_POST

import iplock.django


def home(request):
    return HttpResponse("The shop\n")


@iplock.django.rate_limit(settings.ORDERS_LIMIT, "1m")
def order(request, id):
    return JsonResponse({"order": id})


@require_POST
def code(request):
    username = request.session.get("awaits_code")
    if username is None:
        return HttpResponse("Log in first\n", status=401)
    entered = request.POST.get("code", "")
    if not iplock.django.verify_code(request, username, lambda: constant_time_compare(entered, "123456")):
        return HttpResponse("Wrong code\n", status=401)
    del request.session["awaits_code"]
    auth.login(request, User.objects.get(username=username), backend="shop.accounts.ShopBackend")
    return HttpResponse("Welcome\n")


@require_POST
def reset(request):
    """Stands for a reset by mail. Django's own PasswordResetConfirmView needs no such call."""
    if request.POST.get("token") != "demo":
        return HttpResponse("Wrong token\n", status=403)
    iplock.django.reset(request, request.POST.get("username", ""))
    return HttpResponse("Log in again\n")
