// Command login is a small login page guarded by iplock.
//
//	go -C examples run ./login
package main

import (
	"flag"
	"log"
	"net/http"
	"slices"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/policy"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "address to serve on")
	flag.Parse()
	if err := run(*listen); err != nil {
		log.Fatal(err)
	}
}

// logMail stands in for sending an e-mail.
func logMail(account, path string) { log.Printf("e-mail to %q: open %s", account, path) } //nolint:gosec // the name is quoted

func run(listen string) error {
	guard, err := iplock.New(withChallenge(policy.Default()), iplock.WithHook(func(event iplock.Event) {
		log.Println(event.Kind, event.Subject)
	}))
	if err != nil {
		return err
	}
	defer guard.Close()

	users, err := newUsers(map[string]string{"demo": "correct horse"})
	if err != nil {
		return err
	}
	log.Printf("log in at http://%s as demo, with the password \"correct horse\"", listen)
	server := &http.Server{Addr: listen, Handler: newSite(guard, users, logMail), ReadTimeout: 10 * time.Second}
	return server.ListenAndServe()
}

// withChallenge asks strangers for a proof of work while logins are failing all over the site.
func withChallenge(p policy.Policy) policy.Policy {
	rules := p.Scenes["login"].Rules
	surge := &rules[slices.IndexFunc(rules, func(r policy.Rule) bool { return r.Name == "surge" })]
	surge.Action = policy.ActionChallenge
	surge.Limit = 8 // low enough to try by hand
	return p
}
