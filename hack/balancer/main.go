//go:build linux

// Balancer is the local cluster's cloud controller. It gives each LoadBalancer Service an address, and with several
// nodes, runs HAProxy there as that cloud's load balancer would behave. docs/get-started/clouds.md describes it.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// period is how often all load balancers are brought up to date.
const period = 200 * time.Millisecond

type controller struct {
	cloud, work string
	addresses   netip.Prefix
	client      kubernetes.Interface
	cache       informers.SharedInformerFactory
	// running has a process for each port of each Service, by its address.
	running map[string]*process
}

func main() {
	c := &controller{running: map[string]*process{}}
	flag.StringVar(&c.cloud, "cloud", "none", "azure, aws or gcp; with none, kube-proxy forwards each address itself")
	flag.StringVar(&c.work, "work", "", "a folder for HAProxy's files")
	flag.TextVar(&c.addresses, "addresses", netip.Prefix{}, "a /16 from which Services get their addresses")
	certificate, key := flag.String("certificate", "", "for ports on which TLS ends"), flag.String("key", "", "its key")
	flag.Parse()
	log.Fatal(c.run(*certificate, *key))
}

func (c *controller) run(certificate, key string) error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.QPS = -1
	if c.client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(c.work, 0o700),
		os.Symlink(certificate, filepath.Join(c.work, certificateFile)), os.Symlink(key, filepath.Join(c.work, certificateFile+".key"))); err != nil {
		return err
	}
	c.cache = informers.NewSharedInformerFactory(c.client, 0)
	c.cache.Core().V1().Services().Informer()
	c.cache.Core().V1().Nodes().Informer()
	c.cache.Core().V1().Endpoints().Informer()
	c.cache.Start(nil)
	c.cache.WaitForCacheSync(nil)
	for {
		c.round()
		time.Sleep(period)
	}
}

func (c *controller) round() {
	services, _ := c.cache.Core().V1().Services().Lister().List(labels.Everything()) // A cache cannot fail.
	slices.SortFunc(services, func(a, b *corev1.Service) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	taken, wanted := map[string]bool{}, map[string]bool{}
	for _, service := range services {
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer || service.Spec.LoadBalancerClass != nil {
			continue
		}
		address := c.addressOf(service)
		if taken[address] {
			continue // As in a cloud, the later Service stays pending.
		}
		taken[address] = true
		b, err := balancerOf(c.cloud, service)
		for _, port := range service.Spec.Ports {
			if listener := fmt.Sprint(address, ":", port.Port); err == nil && b != nil {
				wanted[listener] = true
				err = c.keep(listener, b, port)
			}
		}
		if err == nil {
			err = c.publish(service, address, b != nil)
		}
		if err != nil {
			log.Printf("%s/%s: %v", service.Namespace, service.Name, err)
		}
	}
	for listener, p := range c.running {
		if !wanted[listener] {
			p.stop()
			delete(c.running, listener)
		}
	}
}

// addressOf is the Service's loadBalancerIP, or else mirrors its cluster IP: 10.96.a.b gets 10.97.a.b.
func (c *controller) addressOf(service *corev1.Service) string {
	mirrored := c.addresses.Addr().As4()
	if own, err := netip.ParseAddr(service.Spec.ClusterIP); err == nil && own.Is4() {
		copy(mirrored[2:], own.AsSlice()[2:])
	}
	return cmp.Or(service.Spec.LoadBalancerIP, netip.AddrFrom4(mirrored).String())
}

func (c *controller) publish(service *corev1.Service, address string, proxied bool) error {
	// For a VIP, kube-proxy forwards the address itself.
	mode, command := corev1.LoadBalancerIPModeVIP, []string{"route", "replace", address, "dev", "cni0"}
	if proxied {
		mode, command = corev1.LoadBalancerIPModeProxy, []string{"address", "replace", address, "dev", "lo"}
	}
	status := corev1.LoadBalancerStatus{Ingress: []corev1.LoadBalancerIngress{{IP: address, IPMode: &mode}}}
	if equality.Semantic.DeepEqual(status, service.Status.LoadBalancer) {
		return nil
	}
	if proxied || c.cloud == "none" {
		if output, err := exec.Command("ip", command...).CombinedOutput(); err != nil {
			return fmt.Errorf("taking the address %s: %w: %s", address, err, output)
		}
	}
	service = service.DeepCopy()
	service.Status.LoadBalancer = status
	_, err := c.client.CoreV1().Services(service.Namespace).UpdateStatus(context.Background(), service, metav1.UpdateOptions{})
	return err
}

// keep runs one port's HAProxy. A change of its configuration starts it anew, with no healthy target.
func (c *controller) keep(listener string, b *balancer, port corev1.ServicePort) (err error) {
	p, config := c.running[listener], b.config(listener, port)
	if p != nil && p.config != config {
		p.stop()
		p = nil
	}
	if p == nil {
		delete(c.running, listener)
		if p, err = start(c.work, listener, config); err != nil {
			return err
		}
		c.running[listener] = p
	}
	return p.follow(c.targets(b, port), b.serverOptions(), b.registration)
}

// targets are the ready pods for IP targets, and otherwise every node.
func (c *controller) targets(b *balancer, port corev1.ServicePort) (targets []string) {
	if !b.ipTargets {
		nodes, _ := c.cache.Core().V1().Nodes().Lister().List(labels.Everything())
		for _, node := range nodes {
			if len(node.Status.Addresses) > 0 {
				targets = append(targets, fmt.Sprint(node.Status.Addresses[0].Address, ":", port.NodePort))
			}
		}
		return targets
	}
	// AWS's controller reads these by default, and no EndpointSlice.
	endpoints, err := c.cache.Core().V1().Endpoints().Lister().Endpoints(b.service.Namespace).Get(b.service.Name)
	if err != nil {
		return nil
	}
	for _, subset := range endpoints.Subsets {
		for _, p := range subset.Ports {
			for _, address := range subset.Addresses {
				if p.Name == port.Name {
					targets = append(targets, fmt.Sprint(address.IP, ":", p.Port))
				}
			}
		}
	}
	return targets
}
