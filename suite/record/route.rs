//! The ways that bytes can take between the host, a device and its peer.

use super::Params;

/// Where one end of a transfer lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The memory of the row's device.
    Device,
    /// The memory of the row's peer.
    Peer,
    /// Page-locked memory of the host.
    Pinned,
    /// Ordinary memory of the host.
    Pageable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    pub name: &'static str,
    pub from: Place,
    pub to: Place,
    /// Whether as many bytes come back at the same time.
    pub is_duplex: bool,
}

impl Route {
    pub const AXIS: &str = "route";

    /// A copy of up to so many bytes is a latency, and has no throughput.
    pub const LATENCY_BYTES: u64 = 4096;

    pub const ALL: [Self; 9] = {
        use Place::{Device, Pageable, Peer, Pinned};
        const fn route(name: &'static str, from: Place, to: Place, is_duplex: bool) -> Route {
            Route { name, from, to, is_duplex }
        }
        [
            route("upload", Pinned, Device, false),
            route("download", Device, Pinned, false),
            route("duplex", Pinned, Device, true),
            route("upload-pageable", Pageable, Device, false),
            route("download-pageable", Device, Pageable, false),
            route("duplex-pageable", Pageable, Device, true),
            route("within", Device, Device, false),
            route("peer", Device, Peer, false),
            route("peer-duplex", Device, Peer, true),
        ]
    };

    pub fn of(params: &Params) -> Option<Self> {
        let name = params.get(Self::AXIS)?.as_text()?;
        Self::ALL.into_iter().find(|route| route.name == name)
    }

    pub fn touches(self, place: Place) -> bool {
        self.from == place || self.to == place
    }

    pub fn is_within(self) -> bool {
        self.from == self.to
    }
}
