package migrate

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/operator/takeover"
)

// findPolicies finds the pods' ServiceAccount, disruption budget and network policies. A policy for a whole namespace
// will cover the fleet's pods as it is.
func (old *install) findPolicies(in Input) error {
	var errs []error
	ours := func(object *manifest.Object, value any) bool {
		if object.Namespace == old.spec.Namespace {
			errs = append(errs, object.Decode(value))
		}
		return object.Namespace == old.spec.Namespace
	}
	chooses := func(selector *metav1.LabelSelector) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		return err == nil && !parsed.Empty() && parsed.Matches(labels.Set(old.pod.Labels))
	}
	for _, object := range in.All(manifest.ServiceAccount) {
		if account := new(corev1.ServiceAccount); object.Name == old.pod.Spec.ServiceAccountName && ours(object, account) {
			old.accountAnnotations = account.Annotations
		}
	}
	for _, object := range in.All(manifest.DisruptionBudget) {
		if budget := new(policyv1.PodDisruptionBudget); ours(object, budget) && chooses(budget.Spec.Selector) {
			old.budget = &budget.Spec
		}
	}
	for _, object := range in.All(manifest.NetworkPolicy) {
		if policy := new(networkingv1.NetworkPolicy); ours(object, policy) && chooses(&policy.Spec.PodSelector) {
			old.policies = append(old.policies, policy.Spec)
		}
	}
	return errors.Join(errs...)
}

func (old *install) takePolicies() {
	old.spec.ServiceAccountAnnotations = takeover.WithoutBookkeeping(old.accountAnnotations)
	if old.spec.ServiceAccountAnnotations != nil {
		old.note("spec.serviceAccountAnnotations", "the fleet's ServiceAccount has a different name, so any cloud identity has to trust that name too")
	}
	switch budget := cmp.Or(old.budget, &policyv1.PodDisruptionBudgetSpec{}); {
	case old.daemonSet:
	case isAmount(budget.MaxUnavailable):
		old.spec.PodDisruptionBudget = &v1alpha1.PodDisruptionBudget{MaxUnavailable: budget.MaxUnavailable}
	case isAmount(budget.MinAvailable):
		old.spec.PodDisruptionBudget = &v1alpha1.PodDisruptionBudget{MinAvailable: budget.MinAvailable}
	}
	for _, policy := range old.policies {
		old.takeNetworkPolicy(policy)
	}
}

// isAmount also turns a number in quotes into a number, as the chart prints it.
func isAmount(value *intstr.IntOrString) bool {
	if value != nil {
		*value = intstr.Parse(value.String())
	}
	return value != nil && !marker.MatchString(value.StrVal)
}

func (old *install) takeNetworkPolicy(policy networkingv1.NetworkPolicySpec) {
	const own = "copy the policy, with the fleet's label " + v1alpha1.FleetLabel + " in its podSelector"
	limitsEgress := len(policy.Egress) > 0 || slices.Contains(policy.PolicyTypes, networkingv1.PolicyTypeEgress)
	if limitsEgress && !slices.ContainsFunc(policy.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool { return len(rule.To)+len(rule.Ports) == 0 }) {
		old.notCarried("NetworkPolicy egress", "the fleet's policy does not limit it; %s, and let the pods reach the operator and each other", own)
	}
	if len(policy.PolicyTypes) > 0 && !slices.Contains(policy.PolicyTypes, networkingv1.PolicyTypeIngress) {
		return
	}
	to := &old.spec.NetworkPolicy
	to.Enabled = true
	isMetrics := func(p networkingv1.NetworkPolicyPort) bool {
		return p.Port != nil && (p.Port.IntVal == v1alpha1.PortMetrics || p.Port.StrVal == "metrics")
	}
	isTraffic := func(p networkingv1.NetworkPolicyPort) bool {
		return p.Port == nil || old.carriesTraffic(corev1.ServicePort{TargetPort: *p.Port})
	}
	for _, rule := range policy.Ingress {
		if len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, isMetrics) {
			to.MetricsFrom = append(to.MetricsFrom, rule.From...)
			if len(rule.From) == 0 {
				to.MetricsFrom = append(to.MetricsFrom, networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{}})
			}
		}
		if len(rule.From) > 0 && (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, isTraffic)) {
			old.notCarried("NetworkPolicy sources", "the fleet's policy opens the traffic ports to all; to limit them, remove spec.networkPolicy and %s", own)
		}
	}
}
