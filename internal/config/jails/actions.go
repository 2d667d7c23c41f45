package jails

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/iplock/iplock/internal/base/portrange"
	"github.com/iplock/iplock/internal/logs/fail2ban"
	"github.com/iplock/iplock/internal/output/notify"
	"github.com/iplock/iplock/policy"
)

var (
	// Both block in this machine's firewall: by port, or whatever the port.
	blocksPorts = regexp.MustCompile(`^(?:iptables|nftables|firewallcmd|ipfw|bsd-ipfw|osx-ipfw|pf$)`)
	blocksAll   = regexp.MustCompile(`allports|^(?:ufw|route|hostsdeny|shorewall|apf|npf|ipfilter|iptables-xt_recent)`)
	sendsMail   = regexp.MustCompile(`^(?:sendmail|mail)(?:-|$)`)
)

// actions falls back on blocking, so that a jail whose actions cannot be read still guards.
func (j jail) actions() []fail2ban.Action {
	actions, err := j.Actions()
	if err != nil {
		j.note("its actions are not carried over, and it blocks its ports: %v", err)
	}
	if err != nil || !j.IsSet("action") {
		return []fail2ban.Action{{Name: "nftables"}}
	}
	return actions
}

// enforce says where the scene's bans hold.
func (j jail) enforce(scene *policy.Scene, actions []fail2ban.Action) error {
	usual, err := j.Get("port")
	if err != nil {
		return err
	}
	var ports []policy.Port
	isEverywhere := false
	for _, action := range actions {
		list := cmp.Or(action.Options["port"], usual, "all")
		switch {
		case slices.Contains([]string{"RETURN", "ACCEPT", "accept", "return"}, action.Options["blocktype"]):
			return errors.New("it lets addresses in, and bans nobody")
		case blocksOnlyPorts(action, list):
			more, err := portsOf(list)
			if err != nil {
				return err
			}
			ports = append(ports, more...)
		case blocksAll.MatchString(action.Name) || blocksPorts.MatchString(action.Name):
			isEverywhere = true
		}
	}
	slices.Sort(ports)
	ports = slices.Compact(ports)
	isWeb := len(ports) > 0 && !slices.ContainsFunc(ports, func(port policy.Port) bool { return port != 80 && port != 443 })
	if scene.Count == policy.Bans && !isEverywhere && !isWeb {
		j.note("a repeat offender is kept from every port, and not only from the jail's")
		isEverywhere = true
	}
	switch {
	case isEverywhere:
		scene.Rules[0].BanScope = policy.BanAll
	case len(ports) == 0:
		j.note("none of its actions is a firewall's, so its bans close no port: add firewall.ports to its scene")
		return nil
	default:
		scene.Firewall = &policy.Firewall{Ports: ports}
	}
	if !isEverywhere && isWeb { // which also ends a connection that is kept alive
		scene.Rules[0].BanScope = policy.BanWeb
	}
	j.Config.Firewall = true
	return nil
}

func blocksOnlyPorts(action fail2ban.Action, ports string) bool {
	isForAll := slices.Contains([]string{"0:65535", "1:65535", "0-65535", "all", "any", "anyport"}, strings.ToLower(ports))
	if isForAll || action.Options["type"] == "allports" {
		return false
	}
	isForApplication := action.Name == "ufw" && action.Options["application"] != ""
	return isForApplication || blocksPorts.MatchString(action.Name) && !blocksAll.MatchString(action.Name)
}

func portsOf(list string) (ports []policy.Port, err error) {
	for _, word := range wordsOf(list) {
		number := word
		for _, network := range []string{"udp", "tcp"} {
			if named, err := net.LookupPort(network, word); err == nil {
				number = strconv.Itoa(named)
			}
		}
		ranged, err := portrange.Parse(number)
		if err != nil {
			return nil, fmt.Errorf("port: %.40q is no port, range or service that this machine knows", word)
		}
		for port := ranged.First; port <= ranged.Last; port++ {
			ports = append(ports, policy.Port(port))
		}
	}
	return ports, nil
}

func (j jail) notify(actions []fail2ban.Action) {
	for _, action := range actions {
		switch {
		case sendsMail.MatchString(action.Name):
			j.addMail(action)
		case !blocksPorts.MatchString(action.Name) && !blocksAll.MatchString(action.Name):
			j.note("the action %s is not carried over: the config's command or webhook can stand in", action.Name)
		}
	}
}

func (j jail) addMail(action fail2ban.Action) {
	if j.Config.Mail == nil {
		j.Config.Mail = &notify.Mail{Server: "localhost:25"}
		if sender := action.Options["sender"]; strings.Contains(sender, "@") && !strings.Contains(sender, "<") {
			j.Config.Mail.From = sender
		}
		j.Notes = append(j.Notes, "mail: it goes by SMTP to localhost:25, as one digest for all jails, without whois or lines of the log")
	}
	mail := j.Config.Mail
	if !slices.Contains(mail.Scenes, j.scene) {
		mail.Scenes = append(mail.Scenes, j.scene)
	}
	for _, to := range wordsOf(cmp.Or(action.Options["dest"], "root")) {
		if !strings.Contains(to, "@") {
			to += "@localhost"
		}
		if !slices.Contains(mail.To, to) {
			mail.To = append(mail.To, to)
		}
	}
}
