# A policy for an unmodified Gitea:
#   iplock serve --policy THIS_FILE --upstream http://127.0.0.1:3000 --proxy-listen 127.0.0.1:8080
version: 1
scenes:
  login:
    count: failures
    attempt_timeout: 1h # a push with a password is an attempt until it is answered
    logins:
      # If the site is in a folder, add its path: one that only ** fits is guarded, but earns no success.
      - match: {paths: [/user/login, /**/user/login, /**/user/link_account_signin, /**/user/openid/connect], methods: [POST]}
        format: form
        account_field: user_name
        password_field: password
        success: {status: [303], cookie: i_like_gitea}
        failure: {status: [200]}
      # git, the API and packages. Some pages ignore the password, so no answer counts as a success.
      - match: {}
        basic_auth: true
        failure: {status: [401]}
