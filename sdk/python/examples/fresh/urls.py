"""The login that the project has before it hears of iplock."""

from django.contrib import auth
from django.http import HttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt


@csrf_exempt
def login(request):
    user = auth.authenticate(request, username=request.POST["username"], password=request.POST["password"])
    if user is None:
        return HttpResponse(status=401)
    auth.login(request, user)
    return HttpResponse()


urlpatterns = [path("login", login)]
