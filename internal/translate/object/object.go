// Package object names the Kubernetes objects that translation reads, and says how it gets them.
package object

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"tidegate.dev/tidegate/internal/route"
)

// Ref names an object.
type Ref = route.Ref

// The kinds that translation reads. Endpoints stands for all EndpointSlices of a Service, under the Service's name.
const (
	Ingress   = "Ingress"
	Fleet     = "NginxIngressController"
	Service   = "Service"
	Endpoints = "EndpointSlice"
	Secret    = "Secret"
	ConfigMap = "ConfigMap"
)

// The kinds of Gateway API, and Namespace, by whose labels its listeners admit routes.
const (
	GatewayClass     = "GatewayClass"
	Gateway          = "Gateway"
	ListenerSet      = "ListenerSet"
	HTTPRoute        = "HTTPRoute"
	GRPCRoute        = "GRPCRoute"
	TLSRoute         = "TLSRoute"
	TCPRoute         = "TCPRoute"
	UDPRoute         = "UDPRoute"
	ReferenceGrant   = "ReferenceGrant"
	BackendTLSPolicy = "BackendTLSPolicy"
	Namespace        = "Namespace"
)

// Reader finds the objects that routes name. Each method returns nil for what is absent, and nobody changes what it returns.
type Reader interface {
	Service(namespace, name string) *corev1.Service
	EndpointSlices(namespace, service string) []*discoveryv1.EndpointSlice
	Secret(namespace, name string) *corev1.Secret
	ConfigMap(namespace, name string) *corev1.ConfigMap
}
