package apps

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/iplock/iplock/internal/expect"
)

const dokuWikiConfig = `<?php
$conf['title'] = 'Team Notes';
$conf['savedir'] = '%s';
$conf['useacl'] = 1;
$conf['superuser'] = 'admin';
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
`

// DokuWiki returns the URL of a wiki that everyone may read.
func DokuWiki(t testing.TB) string {
	t.Helper()
	requireFolder(t, "/usr/share/dokuwiki")
	dir := filepath.Join(t.TempDir(), "site")
	config := t.TempDir()
	data := t.TempDir()
	run(t, exec.Command("cp", "-rL", "/usr/share/dokuwiki", dir))
	run(t, exec.Command("sh", "-c", `cp /etc/dokuwiki/*.conf /etc/dokuwiki/dokuwiki.php /etc/dokuwiki/license.php "$0"`, config))
	replaceIn(t, filepath.Join(dir, "inc/preload.php"), "/etc/dokuwiki", config)
	for _, folder := range []string{"attic", "cache", "index", "locks", "log", "media", "media_attic", "media_meta", "meta", "pages", "tmp"} {
		expect.NoError(t, os.Mkdir(filepath.Join(data, folder), 0o755))
	}

	var users string
	for _, user := range Users {
		hash, err := bcrypt.GenerateFromPassword([]byte(Password(user)), bcrypt.MinCost)
		expect.NoError(t, err)
		users += fmt.Sprintf("%[1]s:%[2]s:%[1]s:%[1]s@example.org:user\n", user, hash)
	}
	write(t, filepath.Join(config, "users.auth.php"), users)
	write(t, filepath.Join(config, "acl.auth.php"), "* @ALL 1\n* @user 8\n")
	write(t, filepath.Join(config, "local.php"), fmt.Sprintf(dokuWikiConfig, data))
	return servePHP(t, dir)
}
