package kubernetes

import (
	"context"

	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	mostColumns = 6
	// sharedPods are those that all columns share: the range's and the control.
	sharedPods = 4
)

type quotaObject struct {
	Spec struct {
		Hard map[string]resource.Quantity `json:"hard"`
	} `json:"spec"`
}

// columnsInQuota returns how many configurations to measure at once. Each may need a
// second pod to finish, so if they filled the quota, all would wait for each other.
func columnsInQuota(ctx context.Context, api *client, namespace string) int64 {
	// What a pod takes of each resource, in thousandths.
	const cpu, memory = 2 * cpuRequest, 2 * memoryRequest * 1000
	perPod := map[string]int64{"pods": 1000, "count/pods": 1000, "cpu": cpu, "requests.cpu": cpu, "memory": memory, "requests.memory": memory}
	columns := int64(mostColumns)
	// A user who may not read quotas still waits for them.
	quotas, _ := list[quotaObject](ctx, api, "/api/v1/namespaces/"+namespace+"/resourcequotas", nil)
	for _, quota := range quotas {
		for name, hard := range quota.Spec.Hard {
			if share, counts := perPod[name]; counts {
				columns = min(columns, (hard.MilliValue()/share-sharedPods)/2)
			}
		}
	}
	return max(columns, 1)
}
