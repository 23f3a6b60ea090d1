//! The algorithms on integers. Their look-backs have tests of their own, in `look_back.rs`.

use super::{Slip, Specimen};

const fn in_the_shader(right: &'static str, wrong: &'static str) -> Slip {
    Slip::Shader { variant: "wgsl", right, wrong }
}

pub const ALL: &[Specimen] = &[
    Specimen {
        benchmark: "scan",
        case: "-a n=100003",
        slips: &[
            Slip::Fewer("n"),
            Slip::More("n"),
            // Every sum from one tile on is off by the same amount, so only one step is wrong.
            in_the_shader("(before + within_tile(", "(before + u32(tile > 0) + within_tile("),
        ],
        awkward: &["-a n=1,2,8191,8192,8193,1000003"],
        watched: "-a n=3,4099",
    },
    Specimen {
        benchmark: "sort",
        case: "-a n=1543",
        slips: &[
            Slip::Fewer("n"),
            // One key changes its lowest bit, and the keys still end up in order.
            in_the_shader("+ i] = key;", "+ i] = key ^ u32(tile + i == 0);"),
        ],
        awkward: &["-a n=1,5119,5120,5121,9217"],
        watched: "-a n=515",
    },
    Specimen {
        benchmark: "histogram",
        case: "-a n=300007",
        slips: &[
            Slip::Fewer("n"),
            Slip::More("n"),
            // The total stays right.
            in_the_shader("count_byte(a[whole][t / 4], t % 4,", "count_byte(a[whole][t / 4], max(t % 4, 1),"),
        ],
        awkward: &["-a n=1,15,16,17,16383,16385,1000003"],
        watched: "-a n=1,20507",
    },
];
