// Package operatortest runs controllers against a real kube-apiserver and etcd. There is no kubelet and no
// kube-controller-manager, so nothing makes pods, collects garbage or finishes deleting a namespace.
package operatortest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	_ "tidegate.dev/tidegate/test/programs" // Finds etcd and kube-apiserver.
)

// patience bounds every wait. It is far above what an idle machine needs.
const patience = time.Minute

// Cluster is an API server with Tidegate's CRD and the operator's default namespace.
type Cluster struct {
	// Config and Client have every permission. The client has no cache.
	Config *rest.Config
	Client client.Client
	// Environment adds users and CRDs.
	Environment *envtest.Environment
}

// Main is the body of a TestMain: it starts one cluster, sets *cluster to it, runs the tests and stops it.
func Main(m *testing.M, cluster *Cluster) {
	log.SetLogger(log.Log.WithSink(log.NullLogSink{}))
	if err := cluster.start(); err != nil {
		fmt.Fprintln(os.Stderr, "starting the API server (`make test` installs it):", err)
	} else {
		code := m.Run()
		if err := cluster.Environment.Stop(); err == nil {
			os.Exit(code)
		}
	}
	_ = cluster.Environment.Stop() // The run has failed already.
	os.Exit(1)
}

// Start starts a cluster for one test alone, with feature gates such as "Name=false".
func Start(t testing.TB, gates ...string) *Cluster {
	t.Helper()
	log.SetLogger(log.Log.WithSink(log.NullLogSink{}))
	c := &Cluster{}
	t.Cleanup(func() { _ = c.Environment.Stop() }) // It kills what does not stop.
	if err := c.start(gates...); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *Cluster) start(gates ...string) error {
	crd, parameters := &apiextensionsv1.CustomResourceDefinition{}, &apiextensionsv1.CustomResourceDefinition{}
	c.Environment = &envtest.Environment{
		CRDs:                     []*apiextensionsv1.CustomResourceDefinition{crd, parameters},
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: patience},
		ControlPlaneStartTimeout: 2 * patience,
		ControlPlaneStopTimeout:  patience,
		UseExistingCluster:       new(false),
	}
	c.Environment.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "10.96.0.0/16")
	if len(gates) > 0 {
		c.Environment.ControlPlane.GetAPIServer().Configure().Set("feature-gates", gates...)
	}
	if err := errors.Join(yaml.Unmarshal(v1alpha1.CRD, crd), yaml.Unmarshal(v1alpha1.ParametersCRD, parameters)); err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	var err error
	if c.Config, err = c.Environment.Start(); err != nil {
		return err
	}
	if c.Client, err = client.New(c.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	return c.Client.Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultNamespace}})
}

// Manager returns a manager that opens no port and elects no leader.
func (c *Cluster) Manager(t testing.TB) manager.Manager {
	t.Helper()
	mgr, err := manager.New(c.Config, manager.Options{
		Scheme:     c.Client.Scheme(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return mgr
}

// Namespace makes a namespace and returns its name.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	if err := c.Client.Create(t.Context(), namespace); err != nil {
		t.Fatal(err)
	}
	return namespace.Name
}

// Create makes objects, and deletes them when the test ends.
func (c *Cluster) Create(t testing.TB, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		if err := c.Client.Create(t.Context(), object); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := client.IgnoreNotFound(c.Client.Delete(context.Background(), object)); err != nil {
				t.Error(err)
			}
		})
	}
}

// Run runs start, such as a manager's Start, until the test ends or stop is called.
func Run(t testing.TB, start func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := start(ctx); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}

// Eventually calls check until it returns nil, and fails the test with its last error if that takes too long.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
