// Package challenge gives out and checks ALTCHA proofs of work: bound to one client, expiring, and good once.
package challenge

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/netip"
	"time"

	"github.com/altcha-org/altcha-lib-go/v2"

	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/keyring"
)

const (
	// life is how long a challenge may take to be solved and used.
	life = 5 * time.Minute

	// A solution takes 256 tries of this many rounds on average; checking it takes one.
	rounds     = 5000
	algorithm  = "PBKDF2/SHA-256"
	maxPayload = 4096
)

// secret binds a challenge to the client: for another, its signature is wrong.
func secret(n *node.Node, key *keyring.Key, client netip.Addr) string {
	return "challenge " + n.Plan().ClientOf(client).String() + " " + key.Secret
}

// Issue returns a challenge as JSON, in the form that ALTCHA's widget reads.
func Issue(n *node.Node, client netip.Addr) json.RawMessage {
	key := n.Keys.Signing()
	issued, _ := altcha.CreateChallenge(altcha.CreateChallengeOptions{ // it fails only for bad options
		Algorithm: algorithm, Cost: rounds, ExpiresAt: new(time.Now().Add(life)),
		HMACSignatureSecret: secret(n, key, client), Data: map[string]any{"key": key.ID},
	})
	text, _ := json.Marshal(issued)
	return text
}

// Redeem reports whether the payload, base64 of JSON, solves a challenge given to this client, and uses it up.
func Redeem(n *node.Node, client netip.Addr, payload string) bool {
	if len(payload) > maxPayload {
		return false
	}
	var solved altcha.Payload
	text, err := base64.StdEncoding.DecodeString(payload)
	if err != nil || json.Unmarshal(text, &solved) != nil {
		return false
	}
	id, _ := solved.Challenge.Parameters.Data["key"].(string)
	key := n.Keys.Get(id)
	if key == nil {
		return false
	}
	result, err := altcha.VerifySolution(altcha.VerifySolutionOptions{
		Challenge: solved.Challenge, Solution: solved.Solution, HMACSignatureSecret: secret(n, key, client),
		// Called once the signature is found good. A wrong answer uses the challenge up too, or the server could be made to search.
		DeriveKey: func(params altcha.ChallengeParameters, salt, password []byte) ([]byte, error) {
			if !n.Counters.UseOnce(params.Nonce, 2*life) {
				return nil, errors.New("the challenge was used")
			}
			return altcha.DeriveKeyPBKDF2()(params, salt, password)
		},
	})
	return err == nil && result.Verified
}
