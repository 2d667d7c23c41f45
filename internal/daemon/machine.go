package daemon

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/iplock/iplock/internal/base/filewatch"
	"github.com/iplock/iplock/internal/base/pace"
	"github.com/iplock/iplock/internal/config"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/front/proxy"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/output/notify"
)

// ConfigFile is that of --config.
type ConfigFile struct {
	*config.File
	// Watch must be made before the file is read, so that no change in between is missed.
	Watch *filewatch.File
	// Reload reads and checks it again.
	Reload func() (*config.File, error)
}

// machine is what a config file adds to the flags. All of it can change while the daemon runs.
type machine struct {
	node          *node.Node
	started       *ConfigFile
	sources       *sources
	sites         *proxy.Sites
	mail, command *notify.Notifier
	inForce       *config.File
	// isBehind means that the file on disk could not be used.
	isBehind bool
}

func newMachine(c Config, gate *httpgate.Gate) *machine {
	n := gate.Node
	return &machine{
		node: n, started: c.File, sources: newSources(gate, c.DataDir), sites: &proxy.Sites{Gate: gate, Timeout: c.Proxy.Timeout},
		mail: notify.New(n, "mail"), command: notify.New(n, "command"),
	}
}

func (m *machine) apply(file *config.File) {
	m.sites.Set(file.ProxySites)
	m.mail.SetTarget(file.MailTarget)
	m.command.SetTarget(file.CommandTarget)
	m.sources.replace(file)
	m.inForce = file
	m.checkHosts()
}

func (m *machine) checkHosts() {
	m.node.SetWarning("hosts", strings.Join(m.inForce.UnguardedHosts(m.node.Plan().Source), " "))
}

// follow reloads the file when it changes, and on SIGHUP, which also reads its formats again.
func (m *machine) follow(ctx context.Context) {
	hangup := make(chan os.Signal, 1)
	signal.Notify(hangup, syscall.SIGHUP)
	defer signal.Stop(hangup)
	defer m.sources.close()
	plan := m.node.Plan()
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangup:
			m.reload()
		case <-pace.Next(filewatch.Interval):
			hasNewPolicy := m.node.Plan() != plan
			plan = m.node.Plan()
			if m.started.Watch.Changed() || hasNewPolicy && m.isBehind { // the new policy may have a scene that the file needs
				m.reload()
			} else if hasNewPolicy {
				m.checkHosts()
			}
		}
	}
}

func (m *machine) reload() {
	file, err := m.started.Reload()
	if err == nil && file.IsEmpty() && !m.started.IsEmpty() { // more likely a save that failed than a wish
		err = errors.New("it is empty; restart the daemon if that is meant")
	}
	if err == nil {
		file.CheckScenes(m.node.Plan().Source)
		err = file.Err()
	}
	m.isBehind = err != nil
	if err != nil {
		m.node.Log.Error("the config cannot be used; the old one stays in force", "error", err)
		m.node.SetWarning("config", "The config cannot be used, and the old one stays in force: "+err.Error())
		return
	}
	m.apply(file)
	m.node.Log.Info("config reloaded", "file", file.Path)
	warning := ""
	if !maps.Equal(file.Settings, m.started.Settings) || file.Firewall != m.started.Firewall {
		warning = "The config's flags or firewall have changed, which takes a restart. Its sources, sites and notifications are in force."
	}
	m.node.SetWarning("config", warning)
}
