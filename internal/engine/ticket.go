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

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

const (
	tokenPrefix = "a2."
	maxToken    = 64 << 10
	// A longer account is cut in the event log, and gets no device token.
	maxTicketAccount = 1024
)

// Ticket is all that any node needs to settle an attempt.
type Ticket struct {
	Scene  string     `json:"scene"`
	ID     uint64     `json:"id"`
	Node   uint64     `json:"node"`
	IP     netip.Addr `json:"ip"`
	Claims []claim    `json:"claims"`

	attempt.Client
	attempt.Verdict
	// Subjects are empty if nothing is to be learned: the scene's match left the attempt out, or its account was cut.
	Subjects subjects `json:"subjects,omitzero"`
	Account  []byte   `json:"typed,omitempty"` // which need not be UTF-8
	Agent    string   `json:"agent,omitempty"`
	// NextDevice and Issued are for the token that a success gives out.
	NextDevice uint64 `json:"next_device,omitempty"`
	Issued     int64  `json:"issued,omitempty"`
	// Shares are the rules with a share that count the attempt. Solved means that it passed a challenge.
	Shares []string `json:"shares,omitempty"`
	Solved bool     `json:"solved,omitempty"`
	// Leaked means that the caller knows the password from a breach.
	Leaked bool `json:"leaked,omitempty"`
	// NoExcuse means that the subnet has no room for another unanswered attempt, so a failure counts even if the application is down.
	NoExcuse bool `json:"no_excuse,omitempty"`
	// Completes is the login that a second factor's success completes.
	Completes *Ticket `json:"completes,omitempty"`
	// Home is where the node that holds local claims can be reached. Only the HTTP API sets and reads it.
	Home string `json:"home,omitempty"`

	// laterPass marks a nested middleware's part of an attempt. The first pass has a ticket too, and reports the attempt.
	laterPass bool
	// happened marks a failure that a log has told of, and that holds no room.
	happened bool
	// isCompletion marks a login that only its second factor has settled.
	isCompletion bool
}

// claim is an op of the attempt's Begin. The names are short, since a ticket has many.
type claim struct {
	Rule    string `json:"r"`
	Subject string `json:"s"`
	Limit   int64  `json:"l"`
	Value   uint64 `json:"v,omitempty"`
	// Watched means that it holds no room, and is written only with a failure.
	Watched bool `json:"w,omitempty"`
	// Local means that it is in the local fallback of the node that began the attempt.
	Local bool `json:"o,omitempty"`
}

// IsHeldLocally reports whether only the node that began the attempt can end all of it.
func (t *Ticket) IsHeldLocally() bool {
	return slices.ContainsFunc(t.Claims, func(c claim) bool { return c.Local })
}

// newTicket has what is known of an attempt before its records are read.
func (e *Engine) newTicket(c *call, scene *plan.Scene) *Ticket {
	typed, _ := c.typed(&c.plan.Account)
	who := c.subjectsIn(scene.Attempts)
	t := &Ticket{
		Scene: scene.Name, Node: e.ID, IP: c.req.IP, Client: e.identify(c, scene, &who),
		Verdict: attempt.Verdict{Known: attempt.Stranger, HeldAs: attempt.Stranger},
		Account: []byte(typed[:min(len(typed), maxTicketAccount)]), Agent: c.agentDigest(), laterPass: c.req.Pass.IsLater(),
		Leaked: c.req.PasswordLeaked,
	}
	if len(c.scenes) == 0 || len(typed) > maxTicketAccount || t.laterPass {
		return t
	}
	t.Subjects = who
	if who.Home != "" {
		t.Who = attempt.WhoOf(who.Home, t.Spelling)
	}
	if scene.Completes != nil {
		e.addCompletion(c, scene, t)
	}
	if who.Account != "" && scene.Attempts.KnowsClients() {
		t.NextDevice = cmp.Or(t.Device, rand.Uint64())
		t.Issued = e.afterRevocation(scene, &who).UnixMilli()
	}
	return t
}

func (c *call) claims() []claim {
	claims := make([]claim, len(c.ops))
	var subject string
	for i, rule := range c.rules {
		op := &c.ops[i]
		if text := op.Key[len(rule.KeyPrefix):]; subject != string(text) {
			subject = string(text)
		}
		claims[i] = claim{Rule: rule.Name, Subject: subject, Limit: op.Limit, Value: op.Value, Watched: op.Verb != store.Reserve, Local: op.Local}
	}
	return claims
}

func (t *Ticket) noteAnswers(c *call) {
	for i := range t.Claims {
		t.Claims[i].Local = c.ops[i].Local
	}
}

func (c *call) addClaimedOp(rule *plan.Rule, held claim) *store.Op {
	start := len(c.keys)
	c.keys = append(c.keys, rule.KeyPrefix...)
	c.keys = append(c.keys, held.Subject...)
	limit := min(max(held.Limit, 1), rule.MaxLimit) // a token is not signed, so its limit may be anything
	op := c.appendOp(rule, store.Reserve, c.keys[start:], limit)
	if held.Watched {
		op.Verb = store.CheckOnly
	}
	op.Value = held.Value
	op.Local = held.Local
	return op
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
	if err := json.Unmarshal(payload, &t); err != nil || t.Scene == "" {
		return nil, errBadToken
	}
	return &t, nil
}
