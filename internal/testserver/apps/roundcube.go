package apps

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

// Roundcube's own limit on failed logins is off, so that every refusal is iplock's.
const roundcubeConfig = `<?php
$config['imap_host'] = '%[1]s';
$config['db_dsnw'] = 'sqlite:///%[2]s/roundcube.db';
$config['log_dir'] = '%[2]s';
$config['temp_dir'] = '%[2]s';
$config['login_rate_limit'] = 0;
`

// Roundcube returns the URL of one whose users are those of the IMAP server.
func Roundcube(t testing.TB, imapAddress string) string {
	t.Helper()
	requireFolder(t, "/usr/share/roundcube")
	config := t.TempDir()
	run(t, exec.Command("cp", "/etc/roundcube/defaults.inc.php", config))
	write(t, filepath.Join(config, "config.inc.php"), fmt.Sprintf(roundcubeConfig, imapAddress, t.TempDir()))
	return servePHP(t, "/var/lib/roundcube/public_html", "ROUNDCUBE_CONFIG_DIR="+config)
}
