package engine

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

const (
	tokenPrefix = "a1."
	maxToken    = 64 << 10
	// A longer account is cut in the event log, and gets no device token.
	maxTicketAccount = 1024
)

// Ticket is all that any node needs to settle an attempt. Its JSON is a stored format.
type Ticket struct {
	Scene        string        `json:"s"`
	ID           uint64        `json:"i"`
	Node         uint64        `json:"n"`
	IP           netip.Addr    `json:"ip"`
	Reservations []reservation `json:"p"`

	Account []byte `json:"a,omitempty"` // as typed, which need not be UTF-8
	Agent   string `json:"u,omitempty"`
	// Device and Issued are for the token that a success gives out.
	Device uint64 `json:"d,omitempty"`
	Issued int64  `json:"t,omitempty"`

	// Watched are the rules that count the attempt only once it is settled.
	Watched []reservation `json:"w,omitempty"`
	Known   standing      `json:"k,omitempty"`
	Guess   digest        `json:"g,omitempty"`
	// Repeats means that the password had been counted before. Crowded means that the account had other attempts in flight.
	Repeats bool `json:"r,omitempty"`
	Crowded bool `json:"c,omitempty"`
	// Solved means that it passed a challenge. Typos are the account's recent failures, which a success would clear.
	Solved bool  `json:"v,omitempty"`
	Typos  int64 `json:"y,omitempty"`
	// TyposHere are those of the account's failures that came from the client's familiar network.
	TyposHere int64 `json:"h,omitempty"`
	// OutOfScene means that nothing is to be learned: the scene's match left the attempt out, or its account was cut.
	OutOfScene bool `json:"o,omitempty"`
	// Home is where the node that holds local reservations can be reached. Only the HTTP API sets and reads it.
	Home string `json:"home,omitempty"`

	// laterPass marks the rest of an attempt that has a ticket already, and so is no event of its own.
	laterPass bool
}

// reservation is the room that an attempt holds under one rule.
type reservation struct {
	Rule    string `json:"r"`
	Subject string `json:"s"`
	Limit   int64  `json:"l"`
	Value   uint64 `json:"v,omitempty"`
	// Local means that it is in the local fallback of the node that began the attempt.
	Local bool `json:"o,omitempty"`
	// Unheld means that the rule was full but let the attempt pass, as a challenge or shadow rule does.
	Unheld bool `json:"x,omitempty"`
	// CountOnly means that the rule counts this client, but does not refuse it.
	CountOnly bool `json:"c,omitempty"`
}

// attemptID tells attempts apart. The device is part of it, since an old ticket without reservations has no id.
type attemptID struct{ attempt, device uint64 }

func (t *Ticket) id() attemptID { return attemptID{t.ID, t.Device} }

// mayTurnOutRepeated reports whether an attempt beside this one may have counted the same password by now.
func (t *Ticket) mayTurnOutRepeated() bool { return t.Crowded && t.Guess != noDigest && !t.Repeats }

// mayClear is false for a familiar network's success, unless the failures are all its own:
// the owner's logins must not renew what strangers may guess.
func (t *Ticket) mayClear() bool {
	return t.Known != knownNetwork || t.Typos > 0 && t.TyposHere >= t.Typos
}

// IsHeldLocally reports whether only the node that began the attempt can end all of it.
func (t *Ticket) IsHeldLocally() bool {
	return slices.ContainsFunc(t.Reservations, func(r reservation) bool { return r.Local })
}

// holdsNothing reports whether no store has a reservation by which to tell a first settle from a repeat.
func (t *Ticket) holdsNothing() bool {
	return !slices.ContainsFunc(t.Reservations, func(r reservation) bool { return !r.Unheld })
}

func (c *call) reservationOf(i int) reservation {
	op, rule := &c.ops[i], c.rules[i]
	return reservation{
		Rule: rule.Name, Subject: string(op.Key[len(rule.KeyPrefix):]), Limit: op.Limit, Value: op.Value,
		Local: op.Local, Unheld: op.Status != store.OK, CountOnly: rule.Role == plan.CountOnly,
	}
}

func (e *Engine) newTicket(c *call, scene *plan.Scene) *Ticket {
	account, _ := c.typed(&c.plan.Account)
	t := &Ticket{
		Scene:        scene.Name,
		ID:           c.attempt,
		Node:         e.ID,
		IP:           c.req.IP,
		Reservations: make([]reservation, 0, len(c.ops)),
		Known:        c.client.known,
		Repeats:      c.client.repeats,
		Solved:       c.client.solved,
		Account:      []byte(account[:min(len(account), maxTicketAccount)]),
		Agent:        c.agentDigest(),
		laterPass:    c.req.Pass.IsLater(),
	}
	for i := range c.ops {
		op, rule := &c.ops[i], c.rules[i]
		held := c.reservationOf(i)
		if op.Verb == store.Reserve {
			t.Reservations = append(t.Reservations, held)
			t.Crowded = t.Crowded || rule.ByAccount && op.InFlight > 1
			if rule.ByAccount && rule.ClearedBySuccess {
				t.Typos = max(t.Typos, op.Count)
			}
			if familiar := scene.Attempts.Familiar; familiar != nil && rule == familiar.InARow[0] {
				t.TyposHere = op.Count
			}
		} else if rule.Share > 0 || c.countsByDigest(rule) {
			t.Watched = append(t.Watched, held)
		}
	}
	t.OutOfScene = len(c.scenes) == 0 || len(account) > maxTicketAccount
	if t.OutOfScene || t.laterPass || account == "" {
		return t
	}
	t.Guess = c.client.guess
	if scene.Attempts.Device != nil {
		t.Device = cmp.Or(c.client.device, rand.Uint64())
	}
	if scene.Attempts.KnowsClients() {
		t.Issued = e.afterRevocation(scene, c.account()).UnixMilli()
	}
	return t
}

// Token is the ticket as text. The checksum catches a mangled token; it is no signature.
func (t *Ticket) Token() string {
	payload, _ := json.Marshal(t) // plain data always encodes
	payload = binary.BigEndian.AppendUint32(payload, crc32.ChecksumIEEE(payload))
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(payload)
}

var errBadToken = decision.Invalid("attempt", "it is not a token that iplock gave out")

// ParseTicket reads a token.
func ParseTicket(token string) (*Ticket, error) {
	encoded, hasPrefix := strings.CutPrefix(token, tokenPrefix)
	if !hasPrefix || len(token) > maxToken {
		return nil, errBadToken
	}
	data, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	if err != nil || len(data) <= crc32.Size {
		return nil, errBadToken
	}
	payload, checksum := data[:len(data)-crc32.Size], data[len(data)-crc32.Size:]
	if crc32.ChecksumIEEE(payload) != binary.BigEndian.Uint32(checksum) {
		return nil, errBadToken
	}
	var t Ticket
	if err := json.Unmarshal(payload, &t); err != nil || !t.IP.IsValid() {
		return nil, errBadToken
	}
	return &t, nil
}
