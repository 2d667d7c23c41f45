// Package challenge gives out and checks ALTCHA proofs of work. Each is bound to one
// client. Its solution buys one guess of a password, or a pass for pages for a while.
package challenge

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/netip"
	"sync"
	"time"

	"github.com/altcha-org/altcha-lib-go/v2"

	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/keyring"
)

const (
	// life is how long a challenge may take to be solved and used once.
	life = 5 * time.Minute
	// PassLife is how long its solution then lets the client's other requests through.
	PassLife  = 30 * time.Minute
	maxPasses = 20_000

	// A solution takes 256 tries of this many rounds on average; checking it takes one.
	rounds     = 5000
	algorithm  = "PBKDF2/SHA-256"
	maxPayload = 4096
)

// Challenger is safe for concurrent use.
type Challenger struct {
	node *node.Node
	// tried has, by nonce, the one answer that this node has checked for a pass.
	tried *recent.Map[string, answer]
}

type answer struct {
	password string
	derive   func() ([]byte, error) // computes once
}

// New returns the challenger of a node.
func New(n *node.Node) *Challenger {
	return &Challenger{node: n, tried: recent.New[string, answer](maxPasses)}
}

// secret binds a challenge to the client: for another, its signature is wrong.
func (c *Challenger) secret(key *keyring.Key, client netip.Addr) string {
	return "challenge " + c.node.Plan().ClientOf(client).String() + " " + key.Secret
}

// Issue returns a challenge as JSON, in the form that ALTCHA's widget reads.
func (c *Challenger) Issue(client netip.Addr) json.RawMessage {
	key, now := c.node.Keys.Signing(), time.Now()
	issued, _ := altcha.CreateChallenge(altcha.CreateChallengeOptions{ // it fails only for bad options
		Algorithm: algorithm, Cost: rounds, ExpiresAt: new(now.Add(PassLife)), HMACSignatureSecret: c.secret(key, client),
		Data: map[string]any{"key": key.ID, "until": now.Add(life).UTC().Format(time.RFC3339)},
	})
	text, _ := json.Marshal(issued)
	return text
}

var errUsed = errors.New("the challenge was used, or is too old")

// Redeem reports whether the payload, base64 of JSON, solves a challenge given to this client, and uses it up.
// A wrong answer uses it up too, or the server could be made to do the search.
func (c *Challenger) Redeem(client netip.Addr, payload string) bool {
	return c.verify(client, payload, func(params altcha.ChallengeParameters, salt, password []byte) ([]byte, error) {
		text, _ := params.Data["until"].(string)
		if until, err := time.Parse(time.RFC3339, text); err == nil && time.Now().After(until) {
			return nil, errUsed
		}
		isFirstUse := c.node.Counters.UseOnce(params.Nonce, 2*life)
		if !isFirstUse {
			return nil, errUsed
		}
		return altcha.DeriveKeyPBKDF2()(params, salt, password)
	})
}

// IsPass is Redeem for a solution that may be shown again and again. A node checks one answer to each challenge.
func (c *Challenger) IsPass(client netip.Addr, payload string) bool {
	return c.verify(client, payload, func(params altcha.ChallengeParameters, salt, password []byte) ([]byte, error) {
		derive := sync.OnceValues(func() ([]byte, error) { return altcha.DeriveKeyPBKDF2()(params, salt, password) })
		first := c.tried.Keep(params.Nonce, answer{string(password), derive})
		if first.password != string(password) {
			return nil, errUsed
		}
		return first.derive()
	})
}

// verify calls derive, which is the costly part, only once the signature is found good.
func (c *Challenger) verify(client netip.Addr, payload string, derive altcha.DeriveKeyFunc) bool {
	if payload == "" || len(payload) > maxPayload {
		return false
	}
	var solved altcha.Payload
	text, err := base64.StdEncoding.DecodeString(payload)
	if err != nil || json.Unmarshal(text, &solved) != nil {
		return false
	}
	id, _ := solved.Challenge.Parameters.Data["key"].(string)
	key := c.node.Keys.Get(id)
	if key == nil {
		return false
	}
	result, err := altcha.VerifySolution(altcha.VerifySolutionOptions{
		Challenge: solved.Challenge, Solution: solved.Solution, HMACSignatureSecret: c.secret(key, client), DeriveKey: derive,
	})
	return err == nil && result.Verified
}
