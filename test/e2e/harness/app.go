package harness

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/cert"
)

// EchoImage holds examples/echo. "make deploy" loads it.
const EchoImage = "localhost/echo:dev"

// The ports of an App's Service.
const (
	PortHTTP = 80
	PortGRPC = 9000
	PortTCP  = 7000
	PortUDP  = 7001
)

// App runs one pod of examples/echo behind a Service of the same name, and waits until it is ready.
func (s *Sandbox) App(name string, changes ...func(*appsv1.DeploymentSpec)) *appsv1.Deployment {
	s.t.Helper()
	labels := map[string]string{"app": name}
	web := intstr.FromInt32(8080)
	deployment := &appsv1.Deployment{ObjectMeta: s.Meta(name), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name:  "echo",
				Image: EchoImage,
				Env:   []corev1.EnvVar{{Name: "APP_NAME", Value: name}},
				// A pod with no request gets next to no CPU on a busy machine, and stalls for many seconds.
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m")}},
				ReadinessProbe: &corev1.Probe{
					ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: web}},
					PeriodSeconds: 1, FailureThreshold: 30,
				},
			}}},
		},
	}}
	for _, change := range changes {
		change(&deployment.Spec)
	}
	s.Create(deployment, &corev1.Service{ObjectMeta: s.Meta(name), Spec: corev1.ServiceSpec{
		Selector: labels,
		Ports: []corev1.ServicePort{
			{Name: "http", Port: PortHTTP, TargetPort: web},
			{Name: "grpc", Port: PortGRPC},
			{Name: "tcp", Port: PortTCP},
			{Name: "udp", Port: PortUDP, Protocol: corev1.ProtocolUDP},
		},
	}})
	s.AwaitRollout(deployment)
	return deployment
}

// AwaitRollout waits until all of a Deployment's pods are of its current template and available.
func (s *Sandbox) AwaitRollout(deployment *appsv1.Deployment) {
	s.t.Helper()
	s.Eventually("the rollout of "+deployment.Name, func() error {
		if err := s.Refresh(deployment); err != nil {
			return err
		}
		want, got := *deployment.Spec.Replicas, deployment.Status
		if got.ObservedGeneration < deployment.Generation ||
			got.Replicas != want || got.UpdatedReplicas != want || got.AvailableReplicas != want {
			return fmt.Errorf("want %d pods; have %d, %d updated, %d available",
				want, got.Replicas, got.UpdatedReplicas, got.AvailableReplicas)
		}
		return nil
	})
}

// AwaitAddress waits until a Service's load balancer has an address.
func (s *Sandbox) AwaitAddress(service *corev1.Service) string {
	s.t.Helper()
	s.Eventually("the address of "+service.Name, func() error {
		if err := s.Refresh(service); err != nil || len(service.Status.LoadBalancer.Ingress) > 0 {
			return err
		}
		return errors.New("it is pending")
	})
	return service.Status.LoadBalancer.Ingress[0].IP
}

// TLSSecret returns, without creating it, a Secret with a new certificate for a host.
func (s *Sandbox) TLSSecret(name, host string) *corev1.Secret {
	s.t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	s.must(err)
	return &corev1.Secret{
		ObjectMeta: s.Meta(name),
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key},
	}
}

// AppWithSlowPod makes a Service with two pods, of which the one of the Deployment NAME-slow takes 300 ms for each response.
func (s *Sandbox) AppWithSlowPod(name string) {
	s.t.Helper()
	join := func(spec *appsv1.DeploymentSpec) {
		spec.Template.Labels = map[string]string{"app": spec.Template.Labels["app"], "service": name}
	}
	s.App(name+"-quick", join)
	s.App(name+"-slow", join, func(spec *appsv1.DeploymentSpec) {
		echo := &spec.Template.Spec.Containers[0]
		echo.Env = append(echo.Env, corev1.EnvVar{Name: "DELAY", Value: "300ms"})
	})
	s.Create(&corev1.Service{ObjectMeta: s.Meta(name), Spec: corev1.ServiceSpec{
		Selector: map[string]string{"service": name}, Ports: []corev1.ServicePort{{Name: "http", Port: PortHTTP, TargetPort: intstr.FromInt32(8080)}},
	}})
}
