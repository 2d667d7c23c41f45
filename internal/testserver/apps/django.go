package apps

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/iplock/iplock/internal/testserver"
)

// debianPython is the one that has Debian's Django, whatever python3 is on the PATH.
const debianPython = "/usr/bin/python3"

// Django returns the URL of a new project, whose admin is at /admin/.
func Django(t testing.TB) string {
	t.Helper()
	requireFolder(t, "/usr/lib/python3/dist-packages/django")
	dir, address := t.TempDir(), testserver.Address(t)
	python := func(args ...string) *exec.Cmd {
		cmd := exec.Command(debianPython, args...)
		cmd.Dir = dir
		return cmd
	}
	run(t, python("-m", "django", "startproject", "demo", "."))
	run(t, python("manage.py", "migrate"))
	script := "from django.contrib.auth.models import User\n"
	for _, user := range Users {
		script += fmt.Sprintf("User.objects.create_superuser(%q, '', %q)\n", user, Password(user))
	}
	run(t, python("manage.py", "shell", "-c", script))
	testserver.Start(t, address, python("manage.py", "runserver", "--noreload", address))
	return "http://" + address
}
