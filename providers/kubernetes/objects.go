package kubernetes

import "encoding/json"

// These are the fields of the API's objects that the provider writes or reads.

type metadata struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
}

type podObject struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Metadata   metadata  `json:"metadata"`
	Spec       podSpec   `json:"spec"`
	Status     podStatus `json:"status,omitzero"`
}

type podSpec struct {
	InitContainers                []container       `json:"initContainers,omitempty"`
	Containers                    []container       `json:"containers"`
	Volumes                       []volume          `json:"volumes"`
	RestartPolicy                 string            `json:"restartPolicy"`
	ActiveDeadlineSeconds         int64             `json:"activeDeadlineSeconds"`
	TerminationGracePeriodSeconds int64             `json:"terminationGracePeriodSeconds"`
	AutomountServiceAccountToken  *bool             `json:"automountServiceAccountToken"`
	EnableServiceLinks            *bool             `json:"enableServiceLinks"`
	DNSPolicy                     string            `json:"dnsPolicy"`
	DNSConfig                     dnsConfig         `json:"dnsConfig"`
	NodeName                      string            `json:"nodeName,omitempty"`
	NodeSelector                  map[string]string `json:"nodeSelector"`
	Affinity                      affinity          `json:"affinity,omitzero"`
	HostNetwork                   bool              `json:"hostNetwork,omitempty"`
	HostUsers                     *bool             `json:"hostUsers,omitempty"`
	RuntimeClassName              string            `json:"runtimeClassName,omitempty"`
	SecurityContext               securityContext   `json:"securityContext"`
	Resources                     resources         `json:"resources,omitzero"`
}

type dnsConfig struct {
	Nameservers []string `json:"nameservers"`
}

type affinity struct {
	NodeAffinity struct {
		Required struct {
			Terms []nodeTerm `json:"nodeSelectorTerms"`
		} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	} `json:"nodeAffinity"`
}

type nodeTerm struct {
	MatchFields []requirement `json:"matchFields"`
}

type requirement struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values,omitempty"`
}

type container struct {
	Name            string          `json:"name"`
	Image           string          `json:"image"`
	ImagePullPolicy string          `json:"imagePullPolicy"`
	Command         []string        `json:"command"`
	Env             []envVar        `json:"env,omitempty"`
	EnvFrom         json.RawMessage `json:"envFrom,omitempty"`
	VolumeMounts    []volumeMount   `json:"volumeMounts"`
	Resources       resources       `json:"resources"`
	SecurityContext securityContext `json:"securityContext"`
	Lifecycle       lifecycle       `json:"lifecycle,omitzero"`
}

type lifecycle struct {
	PostStart struct {
		Exec struct {
			Command []string `json:"command"`
		} `json:"exec"`
	} `json:"postStart"`
}

type envVar struct {
	Name      string `json:"name"`
	Value     string `json:"value,omitempty"`
	ValueFrom struct {
		FieldRef struct {
			FieldPath string `json:"fieldPath"`
		} `json:"fieldRef"`
	} `json:"valueFrom,omitzero"`
}

type volume struct {
	Name     string `json:"name"`
	EmptyDir struct {
		Medium    string `json:"medium,omitempty"`
		SizeLimit string `json:"sizeLimit,omitempty"`
	} `json:"emptyDir"`
}

type volumeMount struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
	SubPath   string `json:"subPath,omitempty"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
}

type resources struct {
	Limits   map[string]string `json:"limits,omitempty"`
	Requests map[string]string `json:"requests,omitempty"`
}

// securityContext serves for a pod and for a container, each of which has only some of the fields.
type securityContext struct {
	RunAsUser                *int            `json:"runAsUser,omitempty"`
	RunAsGroup               *int            `json:"runAsGroup,omitempty"`
	RunAsNonRoot             bool            `json:"runAsNonRoot,omitempty"`
	Privileged               bool            `json:"privileged,omitempty"`
	AllowPrivilegeEscalation *bool           `json:"allowPrivilegeEscalation,omitempty"`
	ReadOnlyRootFilesystem   bool            `json:"readOnlyRootFilesystem,omitempty"`
	Capabilities             capabilities    `json:"capabilities,omitzero"`
	SeccompProfile           profile         `json:"seccompProfile,omitzero"`
	AppArmorProfile          profile         `json:"appArmorProfile,omitzero"`
	SELinuxOptions           json.RawMessage `json:"seLinuxOptions,omitempty"`
	Sysctls                  []sysctl        `json:"sysctls,omitempty"`
}

type capabilities struct {
	Add  []string `json:"add,omitempty"`
	Drop []string `json:"drop,omitempty"`
}

type profile struct {
	Type string `json:"type"`
}

type sysctl struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// explanation is how the API says why something is in a state.
type explanation struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type podStatus struct {
	explanation
	Phase             string            `json:"phase"`
	PodIP             string            `json:"podIP"`
	Conditions        []explanation     `json:"conditions"`
	ContainerStatuses []containerStatus `json:"containerStatuses"`
}

type containerStatus struct {
	Name  string `json:"name"`
	State struct {
		Waiting    explanation  `json:"waiting"`
		Terminated *explanation `json:"terminated"`
	} `json:"state"`
}

type event struct {
	explanation
	Type string `json:"type"`
}

type policyObject struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
	Spec       struct {
		PodSelector selector     `json:"podSelector"`
		PolicyTypes []string     `json:"policyTypes"`
		Ingress     []struct{}   `json:"ingress,omitempty"`
		Egress      []egressRule `json:"egress,omitempty"`
	} `json:"spec"`
}

type egressRule struct {
	To []peer `json:"to"`
}

type peer struct {
	PodSelector selector `json:"podSelector"`
}

type selector struct {
	MatchLabels map[string]string `json:"matchLabels,omitempty"`
}
