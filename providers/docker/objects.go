package docker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"golang.org/x/sync/errgroup"
)

const (
	kindContainer = "container"
	kindNetwork   = "network"
	kindVolume    = "volume"
	kindImage     = "image"
)

// object is something that the daemon keeps.
type object struct{ kind, id string }

// list returns the lab's containers, networks and volumes that carry a label
// and that keep accepts, in the order in which they can be removed.
func (d *daemon) list(ctx context.Context, label string, keep func(labels map[string]string) bool) ([]object, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	labelled := filters.NewArgs(filters.Arg("label", label))
	var (
		containers []container.Summary
		networks   []network.Summary
		volumes    volume.ListResponse
		group      errgroup.Group
	)
	group.Go(func() (err error) {
		containers, err = d.api.ContainerList(ctx, container.ListOptions{All: true, Filters: labelled})
		return err
	})
	group.Go(func() (err error) {
		networks, err = d.api.NetworkList(ctx, network.ListOptions{Filters: labelled})
		return err
	})
	group.Go(func() (err error) {
		volumes, err = d.api.VolumeList(ctx, volume.ListOptions{Filters: labelled})
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, d.explain("list what the lab made", err)
	}
	var objects []object
	add := func(kind, name string, labels map[string]string) {
		if strings.HasPrefix(name, namePrefix) && keep(labels) {
			objects = append(objects, object{kind, name})
		}
	}
	for _, c := range containers {
		// Any other name is a link's, of the form /other/alias.
		for _, name := range c.Names {
			add(kindContainer, strings.TrimPrefix(name, "/"), c.Labels)
		}
	}
	for _, n := range networks {
		add(kindNetwork, n.Name, n.Labels)
	}
	for _, v := range volumes.Volumes {
		add(kindVolume, v.Name, v.Labels)
	}
	return objects, nil
}

// sweep removes all that carries a label.
func (d *daemon) sweep(ctx context.Context, label string) error {
	objects, err := d.list(ctx, label, func(map[string]string) bool { return true })
	if err != nil {
		return err
	}
	return d.removeAll(ctx, objects)
}

// removeAll removes the containers at once, and then all that they used.
func (d *daemon) removeAll(ctx context.Context, objects []object) error {
	failures := make([]error, len(objects))
	remove := func(containers bool) {
		var group sync.WaitGroup
		for i, o := range objects {
			if (o.kind == kindContainer) == containers {
				group.Go(func() { failures[i] = d.remove(ctx, o) })
			}
		}
		group.Wait()
	}
	meanwhile := time.AfterFunc(slowRemoval, func() { d.removeFreeNetworks(ctx, objects) })
	remove(true)
	meanwhile.Stop()
	remove(false)
	return errors.Join(failures...)
}

// slowRemoval is longer than a removal that Docker's resolver does not hold up.
const slowRemoval = time.Second

// removeFreeNetworks relies on the daemon to refuse those in use. The one that
// keeps the outside's addresses off the host's default route must go last.
func (d *daemon) removeFreeNetworks(ctx context.Context, objects []object) {
	for _, o := range objects {
		if o.kind == kindNetwork && !strings.HasPrefix(o.id, namePrefix+outsideRole) {
			_ = d.removeOnce(ctx, o)
		}
	}
}

// remove succeeds when the object is gone, whoever removed it.
func (d *daemon) remove(ctx context.Context, o object) error {
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	const patience, longestPause = 10 * time.Second, 500 * time.Millisecond
	began := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := d.removeOnce(ctx, o)
		if err == nil || cerrdefs.IsNotFound(err) {
			d.forget(o.id)
			return nil
		}
		// A container that is exiting, or that another is removing, holds itself and what it used for a moment.
		err = d.explain(fmt.Sprintf("remove the %s %s", o.kind, o.id), err)
		if !isRefusal(err) || o.kind == kindImage || time.Since(began) > patience && !mentions(err, "already in progress") {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

func (d *daemon) removeOnce(ctx context.Context, o object) (err error) {
	switch o.kind {
	case kindContainer:
		err = d.api.ContainerRemove(ctx, o.id, container.RemoveOptions{Force: true, RemoveVolumes: true})
	case kindNetwork:
		err = d.api.NetworkRemove(ctx, o.id)
	case kindVolume:
		err = d.api.VolumeRemove(ctx, o.id, false)
	case kindImage:
		_, err = d.api.ImageRemove(ctx, o.id, image.RemoveOptions{})
	}
	return err
}
