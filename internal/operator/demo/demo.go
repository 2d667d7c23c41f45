// Package demo lets the real engine meet simulated users and attacks, so that every page of the console has something to show.
package demo

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

// Token signs in to the demo.
const Token = "demo"

const (
	day = 24 * time.Hour
	// step is how much time one round of the traffic stands for.
	step = 10 * time.Second
)

// Site is a guard in memory, with a simulated day behind it.
type Site struct {
	Node    *node.Node
	Service *adminapi.Service

	// behind is how far the clock is in the past, while that day is played.
	behind atomic.Int64
	random *rand.Rand
}

// Start plays the day, which takes a second or two.
func Start(ctx context.Context) (*Site, error) {
	s := &Site{random: rand.New(rand.NewPCG(1, 1))}
	s.behind.Store(int64(day))
	now := func() time.Time { return time.Now().Add(-time.Duration(s.behind.Load())) }
	var err error
	s.Node, err = node.Start(policy.Default(), node.Config{Name: "demo", Demo: true, Memory: memory.Config{Now: now}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	guard := new(iplock.Guard)
	node.Bind(guard, s.Node)
	s.Service, err = adminapi.New(guard, adminapi.WithLivePolicy(""), adminapi.WithOperators(adminapi.Operator{Name: "demo", Token: Token, Role: adminapi.RoleAdmin}))
	if err != nil {
		s.Node.Close()
		return nil, err
	}
	if err := s.setUp(adminapi.As(ctx, "demo")); err != nil {
		s.Close()
		return nil, err
	}
	for ago := day; ago > 0; ago -= step {
		s.behind.Store(int64(ago))
		s.round(ctx, ago)
		s.Node.WriteHistory(ctx)
		if ago%time.Minute == 0 {
			s.Node.Sync(ctx)
			s.Node.Report() // which files the traffic under its minute
		}
	}
	s.behind.Store(0)
	return s, nil
}

// setUp does what an operator would have: a rule on trial, long bans to review, and a few entries.
func (s *Site) setUp(ctx context.Context) error {
	p := policy.Default()
	api := p.Scenes["api"]
	api.Rules = append(api.Rules, policy.Rule{Name: "stricter", By: []string{policy.ByIP}, Limit: 40, Window: time.Minute, Shadow: true})
	p.Scenes["api"] = api
	p.Scenes["traps"].Rules[0].Ban = []time.Duration{day}
	p.Scenes["traps"].Rules[0].Review = day
	text, err := policyfile.Marshal(p)
	if err != nil {
		return err
	}
	_, err = s.Service.Apply(ctx, adminapi.Edit{Text: string(text), Reason: "try a stricter API limit, and review the traps' bans"})
	for _, change := range []adminapi.Change{
		{Effect: adminapi.EffectAllow, Subject: "192.0.2.10", Reason: "the uptime monitor"},
		{Effect: adminapi.EffectDeny, Subject: "2001:db8:bad::/48", Reason: "a scraper"},
		{Effect: adminapi.EffectShared, Subject: office, Reason: "a customer's office"},
	} {
		_, failed := s.Service.Add(ctx, change)
		err = errors.Join(err, failed)
	}
	return err
}

// Run keeps the traffic coming until ctx ends.
func (s *Site) Run(ctx context.Context) {
	for tick := time.Tick(step); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			s.round(ctx, 0)
		}
	}
}

// Close frees the site.
func (s *Site) Close() {
	_ = s.Service.Close() // which cannot fail
	s.Node.Close()
}
