package engine

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math/rand/v2"
	"net/netip"
	"strings"
)

const (
	tokenPrefix = "a1."
	maxToken    = 64 << 10
	// A longer account is cut in the event log, and gets no device token.
	maxTicketAccount = 1024
)

// Ticket is all that any node needs to settle an attempt.
type Ticket struct {
	Scene  string     `json:"s"`
	ID     uint64     `json:"i"`
	Node   uint64     `json:"n"`
	IP     netip.Addr `json:"ip"`
	Places []place    `json:"p"`

	Account []byte `json:"a,omitempty"` // as typed, which need not be UTF-8
	Agent   string `json:"u,omitempty"`
	// Device and Issued are for the token that a success gives out.
	Device uint64 `json:"d,omitempty"`
	Issued int64  `json:"t,omitempty"`
}

type place struct {
	Rule    string `json:"r"`
	Subject string `json:"s"`
	Limit   int64  `json:"l"`
	Value   uint64 `json:"v,omitempty"`
	// Local means that the place is in the stand-in of the node that began the attempt.
	Local bool `json:"o,omitempty"`
}

func (c *call) ticket(sc *scene) *Ticket {
	t := &Ticket{Scene: sc.name, Node: c.node, IP: c.req.IP, Places: make([]place, len(c.ops)), Agent: c.agentDigest()}
	account, _ := c.raw(&c.plan.account)
	t.Account = []byte(account[:min(len(account), maxTicketAccount)])
	if sc.forDevices != nil && len(c.scenes) > 0 && account != "" && len(account) <= maxTicketAccount {
		t.Device, t.Issued = cmp.Or(c.device, rand.Uint64()), c.afterRevocation(sc).UnixMilli()
	}
	for i := range c.ops {
		op, ch := &c.ops[i], &c.charges[i]
		t.ID = op.Place
		t.Places[i] = place{Rule: ch.rule.name, Subject: string(op.Key[len(ch.rule.prefix):]), Limit: ch.limit, Value: op.Value, Local: ch.local}
	}
	return t
}

// Token is the ticket as text. The checksum catches a mangled token; it is no signature.
func (t *Ticket) Token() string {
	payload, _ := json.Marshal(t) // plain data always encodes
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(payload, crc32.ChecksumIEEE(payload)))
}

// ParseTicket reads a token.
func ParseTicket(token string) (*Ticket, error) {
	encoded, ok := strings.CutPrefix(token, tokenPrefix)
	if ok && len(token) <= maxToken {
		data, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
		var t Ticket
		if end := len(data) - crc32.Size; err == nil && end > 0 &&
			crc32.ChecksumIEEE(data[:end]) == binary.BigEndian.Uint32(data[end:]) && json.Unmarshal(data[:end], &t) == nil && t.IP.IsValid() {
			return &t, nil
		}
	}
	return nil, Invalid("attempt", "it is not a token that iplock gave out")
}
