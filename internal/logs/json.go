package logs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// jsonLines reads Caddy's and Traefik's access logs, and login events.
type jsonLines struct{}

type jsonLine struct {
	Level string

	// Caddy
	TS      json.RawMessage
	Status  json.RawMessage
	Request *struct {
		RemoteIP          string `json:"remote_ip"`
		RemoteAddr        string `json:"remote_addr"`
		Method, Host, URI string
		Headers           struct {
			Forwarded              []string `json:"X-Forwarded-For"`
			Referer, Authorization json.RawMessage
		}
	}

	// Traefik
	StartUTC                                string
	ClientAddr, ClientHost                  string
	RequestMethod, RequestHost, RequestPath string
	DownstreamStatus                        int
	ClientUsername                          string
	Referer                                 string `json:"request_Referer"`

	// A login event
	Time, Account      json.RawMessage
	IP, Outcome, Scene string
	Fingerprint        json.RawMessage `json:"password_fingerprint"`
}

// scalar is a JSON string or number as text.
func scalar(raw json.RawMessage) (text string) {
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

func (jsonLines) parse(line string, event *Event) (err error) {
	var j jsonLine
	err = json.Unmarshal([]byte(line), &j)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("a field is of another type than in the known formats: %.60q", strings.ToLower(wrong.Field))
	} else if err != nil {
		return fmt.Errorf("not one JSON object: %.100q", err.Error())
	}
	switch {
	case j.Request != nil && (j.Level == "" || j.Status != nil && !strings.Contains(line, `"http.log.error`)):
		event.Method, event.Host, event.Path, event.Forwarded = j.Request.Method, j.Request.Host, j.Request.URI, strings.Join(j.Request.Headers.Forwarded, ",")
		event.SignedIn = j.Request.Headers.Authorization != nil
		event.Prompted = event.SignedIn || j.Request.Headers.Referer != nil
		event.Time, err = parseTime(scalar(j.TS))
		return cmp.Or(err, json.Unmarshal(j.Status, &event.Status), parsePeer(cmp.Or(j.Request.RemoteIP, j.Request.RemoteAddr), event))
	case j.RequestMethod != "":
		event.Method, event.Host, event.Path, event.Status = j.RequestMethod, j.RequestHost, j.RequestPath, j.DownstreamStatus
		if j.ClientAddr != "" && !strings.Contains(j.ClientAddr, j.ClientHost) { // Traefik puts X-Forwarded-For here
			event.Forwarded = j.ClientHost
		}
		event.SignedIn = j.ClientUsername != "" && j.ClientUsername != "-"
		event.Prompted = event.SignedIn || j.Referer != ""
		event.Time, err = parseTime(cmp.Or(j.StartUTC, scalar(j.Time)))
		return cmp.Or(err, parsePeer(cmp.Or(j.ClientAddr, j.ClientHost), event))
	case j.IP != "" || j.Outcome != "":
		event.Fingerprint = scalar(j.Fingerprint)
		return parseLogin(event, scalar(j.Time), j.IP, scalar(j.Account), j.Outcome, j.Scene)
	case j.Level != "": // the server's own messages
		return errNoEvent
	}
	return errors.New("neither Caddy's nor Traefik's, and without the ip and outcome of a login event")
}
