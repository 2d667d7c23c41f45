"""Creates the database, and serves the shop from one process."""

import logging
import os

import waitress
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application


def main():
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")
    application = get_wsgi_application()
    from shop.accounts import create_accounts  # models need the line above

    call_command("migrate", verbosity=0)
    create_accounts()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    waitress.serve(
        application,
        listen=f"127.0.0.1:{os.environ.get('PORT', '8000')}",
        threads=16,
        clear_untrusted_proxy_headers=False,  # the daemon decides which proxies to trust
    )


main()
