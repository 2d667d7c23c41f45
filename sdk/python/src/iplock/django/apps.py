from django.apps import AppConfig
from django.conf import settings
from django.contrib.auth.signals import user_logged_in
from django.core import checks
from django.core.signals import setting_changed
from django.db.models.signals import post_save


class IplockConfig(AppConfig):
    name = "iplock.django"
    label = "iplock"

    def ready(self) -> None:
        # These import models, which are not loaded any earlier.
        from iplock.django import backends, conf, resets
        from iplock.django.checks import check_settings

        checks.register(check_settings, checks.Tags.security)
        setting_changed.connect(conf.forget_client)
        user_logged_in.connect(backends.store_real_backend)
        post_save.connect(resets.let_owner_in, sender=settings.AUTH_USER_MODEL)
