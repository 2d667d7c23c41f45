package iplock_test

import (
	"flag"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

var update = flag.Bool("update", false, "add new names to testdata/api.txt, and rewrite the licence notices")

var publicPackages = []string{"", "admin", "httpguard", "policy", "policyfile", "promguard", "redisstore"}

// TestPublicAPI holds the promise that programs keep compiling: lines may be added to the snapshot, never changed.
func TestPublicAPI(t *testing.T) {
	var lines []string
	imports := importer.ForCompiler(token.NewFileSet(), "gc", exportData(t))
	for _, name := range publicPackages {
		pkg, err := imports.Import(path.Join("github.com/iplock/iplock", name))
		expect.NoError(t, err)
		for _, symbol := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(symbol); object.Exported() {
				lines = append(lines, declarations(object)...)
			}
		}
	}
	expect.Snapshot(t, "testdata/api.txt", lines, *update)
}

func exportData(t *testing.T) importer.Lookup {
	return func(pkg string) (io.ReadCloser, error) {
		file, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", pkg).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	}
}

func declarations(object types.Object) []string {
	short := (*types.Package).Name
	named, isType := object.Type().(*types.Named)
	if _, ok := object.(*types.TypeName); !ok || !isType {
		line := types.ObjectString(object, short)
		if constant, ok := object.(*types.Const); ok {
			line += " = " + constant.Val().ExactString()
		}
		return []string{line}
	}
	name := types.TypeString(named, short)
	lines := []string{"type " + name}
	if fields, ok := named.Underlying().(*types.Struct); ok {
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
				lines = append(lines, strings.TrimSpace("field "+name+"."+field.Name()+" "+types.TypeString(field.Type(), short)+" "+key))
			}
		}
	}
	for method := range named.Methods() {
		if method.Exported() {
			lines = append(lines, types.ObjectString(method, short))
		}
	}
	return lines
}

func TestTheDocumentationShowsNoInternalPackage(t *testing.T) {
	folders, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Name}}", "./internal/...").Output()
	expect.NoError(t, err)
	internal := regexp.MustCompile(`\b(` + strings.Join(strings.Fields(string(folders)), "|") + `)\.[A-Z]\w+`)
	for _, name := range publicPackages {
		text, err := exec.CommandContext(t.Context(), "go", "doc", "-all", "./"+name).Output()
		expect.NoError(t, err)
		shown := strings.ReplaceAll(string(text), "store.Close()", "") // a variable in an example
		expect.Equal(t, "in go doc ./"+name, internal.FindString(shown), "")
	}
}

func TestALibraryUserLinksNothingOfTheDaemonsHeavyDependencies(t *testing.T) {
	args := []string{"list", "-deps"}
	for _, name := range publicPackages {
		args = append(args, "./"+name)
	}
	linked, err := exec.Command("go", args...).Output()
	expect.NoError(t, err)
	expect.Contains(t, string(linked), "github.com/redis/rueidis")
	for _, heavy := range []string{"google.golang.org/grpc", "go-control-plane", "go-oidc", "oauth2", "go-containerregistry"} {
		expect.Equal(t, heavy+" is linked", strings.Contains(string(linked), heavy), false)
	}
}
