"""For `manage.py shell`."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User

hashed = make_password("correct horse")  # once, since it is slow
for number in range(1, 21):
    User.objects.create(username=f"user{number}", password=hashed)
