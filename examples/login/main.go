// Command login is a small login page guarded by iplock.
//
//	go -C examples run ./login
package main

import (
	"flag"
	"log"
	"net/http"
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

func run(listen string) error {
	guard, err := iplock.New(withSurgeRule(policy.Default()), iplock.WithHook(func(event iplock.Event) {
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
	server := &http.Server{Addr: listen, Handler: newSite(guard, users), ReadTimeout: 10 * time.Second}
	return server.ListenAndServe()
}

// withSurgeRule asks unknown devices for a proof of work while logins are failing all over the site.
func withSurgeRule(p policy.Policy) policy.Policy {
	login := p.Scenes["login"]
	login.Rules = append(login.Rules, policy.Rule{
		Name: "surge", By: []string{policy.ByScene}, Limit: 8, Window: 10 * time.Minute, Action: policy.ActionChallenge,
	})
	p.Scenes["login"] = login
	return p
}
