"""The password's view has no word of iplock: the backend guards `authenticate`."""

from django.contrib import auth
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from shop.accounts import needs_code


@require_POST
def login(request):
    username = request.POST.get("username", "")
    user = auth.authenticate(request, username=username, password=request.POST.get("password", ""))
    if user is None:
        return HttpResponse("Wrong name or password\n", status=401)
    if needs_code(user):
        request.session["awaits_code"] = username
        return HttpResponse("Enter your code\n", status=202)
    auth.login(request, user)
    return HttpResponse("Welcome\n")
