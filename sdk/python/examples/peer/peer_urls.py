from django.urls import path
from shop.login import login

urlpatterns = [path("login", login)]
