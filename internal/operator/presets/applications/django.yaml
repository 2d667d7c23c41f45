# A policy for Django's own login views, of the admin and of django.contrib.auth:
#   iplock serve --policy THIS_FILE --upstream http://127.0.0.1:3000 --proxy-listen 127.0.0.1:8080
version: 1
scenes:
  login:
    count: failures
    login:
      # Add your own login's path: one that only ** fits is guarded, but earns no success.
      match: {paths: [/admin/login, /accounts/login, /login, /**/login], methods: [POST]}
      format: form
      account_field: username
      password_field: password
      success: {status: [302], cookie: sessionid}
      cancel: {status: [403, 503]} # 403: the form's CSRF token has expired
