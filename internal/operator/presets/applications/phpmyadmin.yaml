# A policy for phpMyAdmin with its login form (auth_type cookie):
#   iplock serve --policy THIS_FILE --upstream http://127.0.0.1:3000 --proxy-listen 127.0.0.1:8080
version: 1
attributes:
  account: {normalize: ascii} # MariaDB reads 'root' as root
scenes:
  login:
    count: failures
    login:
      match: {methods: [POST]} # any of its pages takes a login
      format: form
      account_field: pma_username
      password_field: pma_password
      success: {status: [302], cookie: "*pmaAuth-*", new_cookie: true} # any redirect renews the cookie of a session
      cancel: {status: [503]}
