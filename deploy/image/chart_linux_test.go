package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

const (
	chart = "../helm/iplock"
	// operator has the ServiceMonitor's definition.
	operator = "github.com/prometheus-operator/prometheus-operator@v0.85.0"
)

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(testserver.Program(t, program), args...)
	var errors strings.Builder
	cmd.Stderr = &errors
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s%s", program, args, err, out, errors.String())
	}
	return string(out)
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// startKubernetes starts an API server, which helm and kubectl then find by KUBECONFIG. No pod can run there.
func startKubernetes(t *testing.T) {
	dir := t.TempDir()
	etcd, peers, server := testserver.Address(t), "http://"+testserver.Address(t), testserver.Address(t)
	testserver.Start(t, etcd, exec.Command(testserver.Program(t, "etcd"), "--data-dir", dir+"/etcd", "--unsafe-no-fsync",
		"--listen-client-urls", "http://"+etcd, "--advertise-client-urls", "http://"+etcd,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers))
	cert, key := testserver.Certificate(t)
	testserver.Start(t, server, exec.Command(testserver.Program(t, "kube-apiserver"), "--etcd-servers", "http://"+etcd,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", testserver.Port(server), "--endpoint-reconciler-type", "none",
		"--tls-cert-file", cert, "--tls-private-key-file", key, "--service-cluster-ip-range", "10.0.0.0/24",
		"--service-account-issuer", "https://"+server, "--service-account-key-file", key, "--service-account-signing-key-file", key,
		"--token-auth-file", writeFile(t, dir+"/tokens", "secret,admin,1,system:masters\n")))
	t.Setenv("KUBECONFIG", writeFile(t, dir+"/config", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test,
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}],
users: [{name: test, user: {token: secret}}], contexts: [{name: test, context: {cluster: test, user: test}}]}`, server, cert)))
	t.Setenv("KUBECACHEDIR", dir+"/cache")
	expect.Within(t, 3*time.Minute, "the API server is ready", func() bool {
		return exec.Command(testserver.Program(t, "kubectl"), "get", "namespace", "default").Run() == nil
	})
}

func installServiceMonitors(t *testing.T) {
	var module struct{ Dir string }
	expect.NoError(t, json.Unmarshal([]byte(output(t, "go", "-C", t.TempDir(), "mod", "download", "-json", operator)), &module))
	output(t, "kubectl", "create", "-f", module.Dir+"/example/prometheus-operator-crd/monitoring.coreos.com_servicemonitors.yaml")
	output(t, "kubectl", "wait", "--for=condition=Established", "crd/servicemonitors.monitoring.coreos.com")
}

const everything = `
replicas: 3
redis: {url: "rediss://iplock@redis:6379"}
policy: "scenes: {}"
rls: {enabled: true}
tls: {api: {secretName: api, clientCA: true}, admin: {secretName: console}}
oidc: {issuer: "https://id.example.com", clientID: console, roles: "ops=admin,shop=support:login", consoleURL: "https://iplock.example.com"}
extraEnv: [{name: TZ, value: UTC}]
serviceMonitor: {enabled: true, labels: {release: prometheus}}
`

func TestTheChartRefusesWhatCannotWork(t *testing.T) {
	for setting, complaint := range map[string]string{
		"replicas=2": "several replicas need redis.url", "replica=2": "replica", "tls.api.clientCA=true": "needs its secretName",
		"redis.url=redis://:secret@redis": "does not match pattern", "oidc.issuer=https://id.example.com": "oidc.clientID",
	} {
		out, err := exec.Command(testserver.Program(t, "helm"), "template", chart, "--set", setting).CombinedOutput()
		expect.Equal(t, setting+" is refused", err != nil, true)
		expect.Contains(t, strings.ToLower(string(out)), strings.ToLower(complaint))
	}
}

func TestTheChartInstallsAndItsPodRefusesTheSixthGuess(t *testing.T) {
	if os.Geteuid() != 0 {
		testserver.Missing(t, "root, for chroot")
	}
	startKubernetes(t)
	installServiceMonitors(t)
	// A warning is an error, so the pods meet the strictest standard.
	output(t, "kubectl", "label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
	for _, values := range []string{"", "existingClaim: state", everything} {
		rendered := output(t, "helm", "template", "iplock", chart, "--values", writeFile(t, t.TempDir()+"/values.yaml", values))
		output(t, "kubectl", "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", writeFile(t, t.TempDir()+"/all.yaml", rendered))
	}
	output(t, "kubectl", "apply", "--dry-run=server", "--validate=strict", "-f", "../helm/sidecar.yaml", "-f", "../ingress-nginx/ingress.yaml")

	redis := testserver.StartRedis(t, "--requirepass", "redis-secret")
	api, metrics := testserver.Address(t), testserver.Address(t)
	output(t, "helm", "install", "iplock", chart, "--set", fmt.Sprintf(
		"replicas=2,redis.url=%s,listenAddress=127.0.0.1,rls.enabled=true,serviceMonitor.enabled=true,drainSeconds=2,ports.api=%s,ports.metrics=%s,ports.admin=%s,ports.rls=%s",
		redis.URL(), testserver.Port(api), testserver.Port(metrics), testserver.Port(testserver.Address(t)), testserver.Port(testserver.Address(t))))
	expect.Contains(t, output(t, "kubectl", "get", "pdb,networkpolicy,servicemonitor,service", "-o", "name"),
		"poddisruptionbudget.policy/iplock", "networkpolicy.networking.k8s.io/iplock", "servicemonitor.monitoring.coreos.com/iplock", "service/iplock")

	c := containerOf(t, map[string]string{"api-tokens": "shop:shop-token:login\n", "admin-tokens": "ops:ops-token", "redis-password": "redis-secret"})
	pod := testserver.Start(t, api, c.command(c.args...))
	expect.Eventually(t, "the pod is ready", func() bool { return statusOf(metrics+"/readyz") == http.StatusOK })
	expect.Equal(t, "the metrics", statusOf(metrics+"/metrics"), http.StatusOK)
	var verdicts []any
	for range 6 {
		begun := post(t, api+"/v1/attempts", `{"scene": "login", "account": "ann", "ip": "203.0.113.7"}`)
		verdicts = append(verdicts, begun["verdict"], begun["degraded"])
		post(t, api+"/v1/attempts/settle", fmt.Sprintf(`{"attempt": %q, "outcome": "failure"}`, begun["attempt"]))
	}
	expect.Equal(t, "verdicts, and whether degraded", fmt.Sprint(verdicts), "["+strings.Repeat("allow false ", 5)+"deny false]")
	expect.Equal(t, "warnings", strings.Contains(pod.String(), `"WARN"`), false)

	pod.Signal(syscall.SIGTERM)
	expect.Eventually(t, "the pod drains", func() bool { return statusOf(metrics+"/readyz") == http.StatusServiceUnavailable })
	expect.Equal(t, "exit code", pod.ExitCode(), 0)

	tune := c.command("tune", "-")
	tune.Stdin = strings.NewReader("Jan  1 00:00:00 host sshd[1]: Failed password for root from 203.0.113.7 port 4000 ssh2\n")
	if out, err := tune.CombinedOutput(); err != nil {
		t.Errorf("tune, in the image: %v\n%s", err, out)
	}
}

// container is the image's files, with what a kubelet would add for the installed deployment.
type container struct {
	root, program string
	args, env     []string
	user          syscall.Credential
}

func containerOf(t *testing.T, secret map[string]string) container {
	file := filepath.Join(t.TempDir(), "image.tar")
	expect.NoError(t, write(file, "iplock:dev", runtime.GOARCH, authorities))
	image, err := tarball.ImageFromPath(file, nil)
	expect.NoError(t, err)
	config, err := image.ConfigFile()
	expect.NoError(t, err)
	c := container{root: t.TempDir(), program: config.Config.Entrypoint[0], env: config.Config.Env}
	_, err = fmt.Sscanf(config.Config.User, "%d:%d", &c.user.Uid, &c.user.Gid)
	expect.NoError(t, err)
	expect.Equal(t, "the user is root", c.user.Uid == 0, false)
	unpack := exec.Command("tar", "-xpC", c.root)
	unpack.Stdin = mutate.Extract(image)
	expect.NoError(t, unpack.Run())
	expect.NoError(t, os.Chmod(c.root, 0o755))

	var spec struct {
		Args []string
		Env  []struct {
			Name      string
			ValueFrom struct{ SecretKeyRef struct{ Key string } }
		}
		VolumeMounts []struct{ Name, MountPath string }
	}
	expect.NoError(t, json.Unmarshal([]byte(output(t, "kubectl", "get", "deployment", "iplock", "-o", "jsonpath={.spec.template.spec.containers[0]}")), &spec))
	c.args = spec.Args
	for _, variable := range spec.Env {
		if value, isThere := secret[variable.ValueFrom.SecretKeyRef.Key]; isThere {
			c.env = append(c.env, variable.Name+"="+value)
		}
	}
	for _, mount := range spec.VolumeMounts {
		if mount.Name == "secret" {
			writeFile(t, filepath.Join(c.root, mount.MountPath, "api-tokens"), secret["api-tokens"])
		}
	}
	return c
}

func (c container) command(args ...string) *exec.Cmd {
	return &exec.Cmd{Path: c.program, Args: append([]string{c.program}, args...), Env: c.env, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Chroot: c.root, Credential: &c.user}}
}

func statusOf(target string) int {
	resp, err := http.Get("http://" + target)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode
}

func post(t *testing.T, target, body string) (answer map[string]any) {
	req, _ := http.NewRequest(http.MethodPost, "http://"+target, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer shop-token")
	resp, err := http.DefaultClient.Do(req)
	expect.NoError(t, err)
	defer resp.Body.Close()
	expect.NoError(t, json.NewDecoder(resp.Body).Decode(&answer))
	return answer
}
