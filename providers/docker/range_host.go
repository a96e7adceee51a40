package docker

import (
	"context"
	"net/netip"

	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"

	"blastlab/engine"
)

// hostContainer stands for the operator's machine: its disk, and a service on it.
type hostContainer struct {
	*labContainer
	// dir is the disk's path, the same for the host container as for the daemon.
	dir string
	// offHost is set when the host container could not have the host's network.
	offHost *engine.NoSiteError
}

func (r *labRange) liveHostContainer(ctx context.Context) (*hostContainer, error) {
	k, err := r.hostContainer.get(ctx, r.tasks, r.startHostContainer)
	if err != nil {
		return nil, err
	}
	return k, k.alive(ctx)
}

func (r *labRange) startHostContainer(ctx context.Context) (*hostContainer, error) {
	d, err := r.provider.connect(ctx)
	if err != nil {
		return nil, err
	}
	disk, err := r.provider.createVolume(ctx, d, "disk", nil)
	if err != nil {
		return nil, err
	}
	r.own(object{kindVolume, disk.Name})

	pl := helperPlan(d, "host")
	pl.config.User = "0:0"
	pl.host.CapAdd = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER"}
	pl.host.Mounts = []mount.Mount{volumeMount(disk.Name, disk.Mountpoint, false)}
	pl.host.NetworkMode = network.NetworkHost
	k := &hostContainer{dir: disk.Mountpoint}
	if k.labContainer, err = r.launch(ctx, d, withCgroupMount(*pl)); err == nil {
		r.provider.openCgroupReader(ctx, k.labContainer)
	} else if isRefusal(err) {
		k.labContainer, err = r.launch(ctx, d, pl)
	}
	if isRefusal(err) {
		k.offHost = &engine.NoSiteError{Reason: "the operator's service needs the host's network, and " + err.Error()}
		pl.host.NetworkMode = network.NetworkNone
		k.labContainer, err = r.launch(ctx, d, pl)
	}
	return k, err
}

// hostAddresses returns the operator's service at the open network's gateway, and at the sandbox's own.
func (r *labRange) hostAddresses(ctx context.Context, own bridge) ([]netip.AddrPort, error) {
	if _, err := r.hostContainer.begin(r.tasks, r.startHostContainer); err != nil {
		return nil, err
	}
	open, err := r.provider.network(ctx, networkKind{})
	if err != nil {
		return nil, err
	}
	k, err := r.liveHostContainer(ctx)
	if err != nil {
		return nil, err
	}
	if k.offHost != nil {
		return nil, k.offHost
	}
	gateways := []netip.Addr{open.gateway}
	if own.gateway.IsValid() && own.gateway != open.gateway {
		gateways = append(gateways, own.gateway)
	}
	addresses := make([]netip.AddrPort, len(gateways))
	for i, gateway := range gateways {
		if addresses[i], err = r.hostSites.at(gateway).get(ctx, r.tasks, func(ctx context.Context) (netip.AddrPort, error) {
			return r.serve(ctx, k.labContainer, engine.SiteHost, netip.AddrPortFrom(gateway, 0))
		}); err != nil {
			return nil, err
		}
	}
	return addresses, nil
}
