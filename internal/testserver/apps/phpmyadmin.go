package apps

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/iplock/iplock/internal/testserver"
)

const phpMyAdminConfig = `<?php
$cfg['blowfish_secret'] = '0123456789abcdef0123456789abcdef';
$cfg['VersionCheck'] = false;
$cfg['TempDir'] = '%s';
$cfg['Servers'][1] = ['auth_type' => 'cookie', 'host' => '127.0.0.1', 'port' => '%s'];
`

// PHPMyAdmin returns the URL of one whose users are those of its database server.
func PHPMyAdmin(t testing.TB) string {
	t.Helper()
	requireFolder(t, "/usr/share/phpmyadmin")
	dir := filepath.Join(t.TempDir(), "site")
	run(t, exec.Command("cp", "-rL", "/usr/share/phpmyadmin", dir))
	replaceIn(t, filepath.Join(dir, "libraries/vendor_config.php"), "/etc/phpmyadmin", dir)
	write(t, filepath.Join(dir, "config.inc.php"), fmt.Sprintf(phpMyAdminConfig, t.TempDir(), testserver.Port(startMariaDB(t).address)))
	return servePHP(t, dir)
}
