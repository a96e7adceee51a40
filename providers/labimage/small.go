package labimage

import (
	"context"
	"os"
)

// FindSmall is [Find] for a provider that uploads the probe for every sandbox.
// It takes this executable, which is several times larger, only if there is no other probe.
func FindSmall(ctx context.Context, goarch string) (*Image, error) {
	if _, known := architectures[goarch]; known && os.Getenv(probeVariable) == "" {
		if path, err := locateSmall(ctx, "linux", goarch); err == nil {
			return imageOf(path, goarch)
		}
	}
	return Find(ctx, goarch)
}
