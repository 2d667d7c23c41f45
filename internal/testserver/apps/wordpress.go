package apps

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/testserver"
)

const wordPressConfig = `<?php
define('DB_NAME', 'site'); define('DB_USER', 'admin'); define('DB_PASSWORD', '%s'); define('DB_HOST', '%s'); define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', 'http://' . ($_SERVER['HTTP_HOST'] ?? '127.0.0.1')); define('WP_SITEURL', WP_HOME);
define('WP_HTTP_BLOCK_EXTERNAL', true); define('DISABLE_WP_CRON', true); define('WP_ENVIRONMENT_TYPE', 'local');
$table_prefix = 'wp_';
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
`

// wordPressInstall takes each user and password as arguments, and prints an application password for each.
const wordPressInstall = `
define('WP_INSTALLING', true);
function wp_new_blog_notification() {}
require 'wp-load.php';
require 'wp-admin/includes/upgrade.php';
add_filter('pre_http_request', fn() => new WP_Error('offline'));
foreach (array_chunk(array_slice($argv, 1), 2) as $i => [$name, $password]) {
	$id = $i == 0 ? wp_install('Site', $name, "$name@example.org", false, '', $password)['user_id']
		: wp_insert_user(['user_login' => $name, 'user_pass' => $password, 'user_email' => "$name@example.org", 'role' => 'author']);
	echo WP_Application_Passwords::create_new_application_password($id, ['name' => 'test'])[0], "\n";
}`

// secondFactor is a plugin that, on request, asks for a code after the right password and starts no session yet.
const secondFactor = `<?php
if (isset($_POST['second_factor'])) {
	add_filter('send_auth_cookies', '__return_false');
	add_action('wp_login', function () { login_header(); echo '<form method="post"><input name="authcode"></form>'; exit; });
}`

// WordPress returns the site's URL, and each user's application password.
func WordPress(t testing.TB) (url string, applicationPasswords map[string]string) {
	t.Helper()
	requireFolder(t, "/usr/share/wordpress")
	return wordPressOn(t, startMariaDB(t))
}

// WordPressAndDatabase is for a test that stops the database.
func WordPressAndDatabase(t testing.TB) (url string, database *Database) {
	t.Helper()
	requireFolder(t, "/usr/share/wordpress")
	database = startMariaDB(t)
	url, _ = wordPressOn(t, database)
	return url, database
}

func wordPressOn(t testing.TB, database *Database) (url string, applicationPasswords map[string]string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "site")
	run(t, exec.Command("cp", "-rL", "/usr/share/wordpress", dir))
	write(t, filepath.Join(dir, "wp-config.php"), fmt.Sprintf(wordPressConfig, Password("admin"), database.address))
	write(t, filepath.Join(dir, "wp-content/mu-plugins/second-factor.php"), secondFactor)

	install := exec.Command(testserver.Program(t, "php"), "-r", wordPressInstall)
	install.Dir = dir
	for _, user := range Users {
		install.Args = append(install.Args, user, Password(user))
	}
	applicationPasswords = map[string]string{}
	for i, password := range strings.Fields(run(t, install)) {
		applicationPasswords[Users[i]] = password
	}
	return servePHP(t, dir), applicationPasswords
}
