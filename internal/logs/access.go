package logs

import (
	"errors"
	"net/netip"

	"github.com/iplock/iplock/internal/logs/format"
)

const accessFormat = "access"

var errTwoAddresses = errors.New("the line starts with two addresses, and either may be the client's own text: give --log-format")

// accessLayout is what a source has shown of the start of its lines. The built-in
// access format fits several layouts, and a line alone does not always tell which.
type accessLayout struct {
	// hostFirst means that some line has had a name before the address.
	hostFirst bool
}

// check refuses a line whose second address may be a header, and marks one that starts with a list of them.
func (l *accessLayout) check(values *format.Values, event *Event) error {
	if values[format.IP] == "" {
		event.StrayAddress = true
	}
	host := values[format.Host]
	if host == "" || l.hostFirst {
		return nil
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return errTwoAddresses
	}
	l.hostFirst = true
	return nil
}
