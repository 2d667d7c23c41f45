// Command image builds iplock's container image without a container engine, as a file for docker load, skopeo or crane.
//
//	go -C deploy/image run . [-tag iplock:dev] [-arch arm64] [-o FILE]
package main

import (
	"archive/tar"
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	checkout = "../.."
	// user is the usual id of "nonroot".
	user = 65532
	// authorities are where Debian keeps the roots that TLS to Redis, lists and an OpenID provider are checked against.
	authorities = "/etc/ssl/certs/ca-certificates.crt"
)

func main() {
	tag := flag.String("tag", "iplock:dev", "the image's name")
	arch := flag.String("arch", runtime.GOARCH, "its architecture")
	roots := flag.String("roots", authorities, "the `file` of certificate authorities to put in it")
	output := flag.String("o", filepath.Join(checkout, "dist", "iplock-image.tar"), "the `file` to write")
	flag.Parse()
	if err := write(*output, *tag, *arch, *roots); err != nil {
		log.Fatal(err)
	}
	path, _ := filepath.Abs(*output) // it has just been written
	fmt.Println(path)
}

func write(output, tagName, arch, roots string) error {
	tag, err := name.NewTag(tagName)
	if err != nil {
		return err
	}
	image, err := build(arch, roots)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(output), 0o750); err != nil {
		return err
	}
	return tarball.WriteToFile(output, tag, image)
}

func build(arch, roots string) (v1.Image, error) {
	files, err := filesFor(arch, roots)
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil })
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{
		User:         fmt.Sprintf("%d:%[1]d", user),
		Entrypoint:   []string{"/iplock"},
		Cmd:          []string{"serve"},
		Env:          []string{"IPLOCK_DATA=/data", "IPLOCK_LISTEN=:8470", "IPLOCK_ADMIN_LISTEN=:8471"},
		ExposedPorts: map[string]struct{}{"8470/tcp": {}, "8471/tcp": {}},
		Volumes:      map[string]struct{}{"/data": {}},
	}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// filesFor returns the image's whole file system, as a tar archive.
func filesFor(arch, roots string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "iplock-image")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "iplock")
	linking := "-ldflags=-s -w -X github.com/iplock/iplock/internal/version.release=" + os.Getenv("RELEASE_VERSION")
	compile := exec.Command("go", "-C", checkout, "build", "-trimpath", linking, "-o", binary, "./cmd/iplock") //nolint:gosec // the path is its own
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	if out, err := compile.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build: %w\n%s", err, out)
	}

	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, entry := range []struct {
		tar.Header
		source string // empty for a folder
	}{
		{Header: tar.Header{Name: "data/", Mode: 0o700, Uid: user, Gid: user}},
		{Header: tar.Header{Name: "tmp/", Mode: 0o1777}},
		{Header: tar.Header{Name: "etc/", Mode: 0o755}},
		{Header: tar.Header{Name: "etc/ssl/", Mode: 0o755}},
		{Header: tar.Header{Name: "etc/ssl/certs/", Mode: 0o755}},
		{tar.Header{Name: authorities[1:], Mode: 0o644}, roots},
		{tar.Header{Name: "iplock", Mode: 0o755}, binary},
		{tar.Header{Name: "LICENSE", Mode: 0o644}, filepath.Join(checkout, "LICENSE")},
		{tar.Header{Name: "THIRD_PARTY_NOTICES", Mode: 0o644}, filepath.Join(checkout, "THIRD_PARTY_NOTICES")},
	} {
		if err := add(archive, entry.Header, entry.source); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return packed.Bytes(), err
}

func add(archive *tar.Writer, header tar.Header, source string) error {
	if source == "" {
		return archive.WriteHeader(&header)
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	header.Size = int64(len(content))
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}
