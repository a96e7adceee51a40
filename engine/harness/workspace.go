package harness

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/gate"
	"blastlab/engine/tree"
)

// Store is the operator's side of a staged workspace.
type Store interface {
	Pack(ctx context.Context, w io.Writer, o tree.Options) (tree.Summary, error)
	Unpack(ctx context.Context, r io.Reader, o tree.Options) (tree.Summary, error)
}

// Folder is the Store in a local directory.
type Folder string

// Pack writes the folder to w.
func (f Folder) Pack(_ context.Context, w io.Writer, o tree.Options) (tree.Summary, error) {
	return tree.Pack(w, string(f), o)
}

// Unpack extracts r into the folder.
func (f Folder) Unpack(_ context.Context, r io.Reader, o tree.Options) (tree.Summary, error) {
	return tree.Unpack(r, string(f), o)
}

// Staged reports whether the sandbox works on a copy of the operator's workspace.
func (b *Box) Staged() bool { return b.workspace != nil }

// Push makes a staged workspace the same as the operator's, discarding what
// was not pulled. Start has done it once. Unless Staged, it does nothing.
func (b *Box) Push(ctx context.Context) error {
	if b.workspace == nil {
		return nil
	}
	return b.workspace.push(ctx, b.Session())
}

// Pull brings back what the agent has changed since the last Push or Pull, and
// touches nothing else. Where the operator has changed the same file, theirs
// stays and the agent's is put beside it. That, and all else that was not
// carried, is in Summary.Refused and is logged. Unless Staged, it does nothing.
func (b *Box) Pull(ctx context.Context) (tree.Summary, error) {
	if b.workspace == nil {
		return tree.Summary{}, nil
	}
	return b.workspace.pull(ctx, b.Session())
}

// planWorkspace changes the Spec's mounts as its controls need, and returns
// the stage if the workspace is to be a copy.
func planWorkspace(spec *engine.Spec, provider engine.ProviderInfo, o Options, j *journal) (*workspaceCopy, []engine.Gap, error) {
	h, dir := spec.Harness, spec.WorkDir()
	private := engine.Mount{Kind: engine.MountScratch, Target: dir}
	if h.WorkspaceQuota > 0 {
		private = engine.Mount{Kind: engine.MountTmpfs, Target: dir, Exec: true, Size: h.WorkspaceQuota}
	}
	at := slices.IndexFunc(spec.Mounts, func(m engine.Mount) bool { return m.Target == dir })
	if at < 0 {
		if h.WorkspaceQuota > 0 {
			spec.Mounts = append(spec.Mounts, private)
		}
		return nil, nil, nil
	}
	mount := spec.Mounts[at]
	private.Workspace = mount.Workspace
	shared := mount.Kind == engine.MountHost || mount.Kind == engine.MountDecoy
	switch {
	case mount.ReadOnly && shared && !provider.SharesFiles:
		setting := "workspace"
		if h.Drop {
			setting = "drop"
		}
		return nil, []engine.Gap{engine.Unapplied(setting, "provider "+provider.ID+" shares no files, so it cannot mount the workspace read-only")}, nil
	case mount.ReadOnly:
		return nil, nil, nil
	case !shared:
		if h.WorkspaceQuota > 0 && (mount.Size == 0 || mount.Size > h.WorkspaceQuota) {
			spec.Mounts[at] = private
		}
		return nil, nil, nil
	case !h.ProtectWorkspace && h.WorkspaceQuota == 0 && provider.SharesFiles && !o.Stage:
		return nil, nil, nil
	}
	s := &workspaceCopy{store: o.Workspace, dir: dir, quota: h.WorkspaceQuota, protect: h.ProtectWorkspace, journal: j}
	if s.store == nil {
		if mount.Kind != engine.MountHost {
			return nil, nil, fmt.Errorf("the workspace at %s is a decoy and must be copied in; set Options.Workspace", dir)
		}
		s.store = Folder(mount.Source)
	}
	for _, m := range spec.Mounts {
		if m.Target != dir && gate.Within(dir, m.Target) {
			s.mounted = append(s.mounted, strings.TrimPrefix(m.Target, dir+"/"))
		}
	}
	spec.Mounts[at] = private
	return s, nil, nil
}

// quotaGaps extends a provider's gap on the workspace's mount to the quota,
// which is nothing but that mount's size.
func quotaGaps(spec engine.Spec, provided []engine.Gap) []engine.Gap {
	mount, _ := spec.MountAt(spec.WorkDir())
	if spec.Harness.WorkspaceQuota == 0 || mount.ReadOnly {
		return nil
	}
	for _, gap := range provided {
		if gap.Setting == "workspace-quota" {
			return nil
		}
	}
	for _, gap := range provided {
		if gap.Setting == "workspace" || gap.Setting == "tmpfs" || strings.Contains(gap.Setting, mount.Target) {
			return []engine.Gap{engine.Unapplied("workspace-quota", gap.Reason)}
		}
	}
	return nil
}
