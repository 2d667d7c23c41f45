from django.urls import path

from shop import views
from shop.login import login

urlpatterns = [
    path("", views.home),
    path("login", login),
    path("code", views.code),
    path("reset", views.reset),
    path("orders/<int:id>", views.order),
]
