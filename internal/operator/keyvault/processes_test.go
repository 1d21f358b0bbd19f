package keyvault_test

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/pki/pkitest"
	"tidegate.dev/tidegate/test/programs"
)

// tidegate makes a command that runs against the test's cluster.
func tidegate(t *testing.T, args ...string) *exec.Cmd {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, cluster.Environment.KubeConfig, 0o600))
	return exec.Command(programs.Checkout("bin", "tidegate"), append(args, "--kubeconfig="+kubeconfig)...)
}

// background runs a program until stop is called or the test ends.
func background(t *testing.T, command *exec.Cmd) (stop func()) {
	var log bytes.Buffer
	command.Stderr = &log
	must(t, command.Start())
	stop = sync.OnceFunc(func() {
		_ = command.Process.Signal(syscall.SIGTERM) // Wait reports a process that has ended already.
		if err := command.Wait(); err != nil || t.Failed() {
			t.Errorf("%s ended with %v and logged:\n%s", command.Path, err, &log)
		}
	})
	t.Cleanup(stop)
	return stop
}

func startOperator(t *testing.T, feed string) (stop func()) {
	return background(t, tidegate(t, "operator", "--fleet-namespaces="+aksNamespace, "--webhook=none",
		"--key-vault", "--key-vault-tenant-id=tenant", "--key-vault-client-id="+ownIdentity,
		"--feed-address="+feed, "--webhook-address="+operatortest.FreeAddress(t), "--metrics-address="+operatortest.FreeAddress(t), "--probe-address="+operatortest.FreeAddress(t)))
}

// proxy is the address for HTTPS of an agent with its NGINX.
type proxy string

func startProxy(t *testing.T, resource *v1alpha1.NginxIngressController, feed string) proxy {
	secret, dir, https := &corev1.Secret{}, t.TempDir(), operatortest.FreePort(t)
	operatortest.Eventually(t, func() error {
		return cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: aksNamespace, Name: fleet.FeedSecretName(resource)}, secret)
	})
	pkitest.Write(t, dir, pki.CredentialsFrom(secret.Data))
	agent := exec.Command(programs.Checkout("bin", "tidegate-agent"), "--fleet="+resource.Name, "--operator="+feed, "--feed-dir="+dir,
		"--drain-wait=0s", "--drain-limit=1s", "--address=127.0.0.1", "--https-port="+https,
		"--http-port="+operatortest.FreePort(t), "--status-port="+operatortest.FreePort(t), "--feed-port="+operatortest.FreePort(t), "--load-port="+operatortest.FreePort(t))
	agent.Env = append(os.Environ(), "POD_NAME=proxy-"+https)
	background(t, agent)
	return proxy("127.0.0.1:" + https)
}

// shake makes a TLS handshake. It reports whether it got a certificate, and gives an error unless that is one of want.
func (p proxy) shake(host string, want ...pki.Credentials) (answered bool, _ error) {
	connection, err := tls.DialWithDialer(&net.Dialer{Timeout: time.Minute}, "tcp", string(p), &tls.Config{ServerName: host, InsecureSkipVerify: true})
	if err != nil {
		return false, err
	}
	defer connection.Close()
	got := connection.ConnectionState().PeerCertificates[0]
	if !slices.ContainsFunc(want, func(c pki.Credentials) bool {
		block, _ := pem.Decode(c.Files()[corev1.TLSCertKey])
		return bytes.Equal(block.Bytes, got.Raw)
	}) {
		return true, fmt.Errorf("%s has another certificate: %q for %v", host, got.Subject, got.DNSNames)
	}
	return true, nil
}

// serves is a check for until.
func (p proxy) serves(host string, want pki.Credentials) func() error {
	return func() error {
		_, err := p.shake(host, want)
		return err
	}
}

// watch makes handshakes until the test ends. From the first that is answered, each must bring one of want.
func (p proxy) watch(t *testing.T, host string, want ...pki.Credentials) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		for started := false; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			answered, err := p.shake(host, want...)
			if started = started || answered; started && err != nil {
				t.Error(err)
				return
			}
		}
	})
}
