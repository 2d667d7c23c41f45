package learn

import (
	"path"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/front/login"
)

// pathsOf adds the other paths under which PHP runs the same login. A site need not show that it
// uses PHP, so they are always guarded. A path that is only a guess has ** in it, and so earns no success.
func pathsOf(seen string, fromPHP bool) []string {
	plain := withoutIndex(seen)
	paths := []string{seen}
	if plain != seen {
		paths = append(paths, plain)
	}
	if path.Ext(plain) == ".php" {
		return append(paths, plain+"/**")
	}
	if strings.HasSuffix(plain, "/") {
		index := plain + "index.php"
		if fromPHP && index != seen {
			paths = append(paths, index)
		}
		paths = append(paths, index+"/**")
	}
	if plain != "/" { // frameworks take /index.php/login for /login
		paths = append(paths, "/**/index.php/**/"+path.Base(plain))
	}
	return paths
}

// withoutIndex turns /index.php into /, and /index.php/login into /login.
func withoutIndex(seen string) string {
	if folder, isIndex := strings.CutSuffix(seen, "/index.php"); isIndex {
		return folder + "/"
	}
	return strings.Replace(seen, "/index.php/", "/", 1)
}

func isFromPHP(answer *login.Answer) bool {
	return strings.Contains(answer.Header.Get("X-Powered-By"), "PHP") || slices.Contains(answer.CarriedCookies(), "PHPSESSID")
}
