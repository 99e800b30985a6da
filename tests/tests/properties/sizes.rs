//! Parameter counts and layouts.

use locdep_core::{
    Architecture, Location, Loss, Model, Network, Pgp, Room, Shape, Spec, Stream, Vln, Warp,
};
use locdep_tests::random::{Random, for_all, spec};
use locdep_tests::trial::{Setup, Trial};

fn parameters(architecture: Architecture, side: usize, location: Location) -> usize {
    let spec = Spec { architecture, frame: Shape::new(side, side, 1), location, loss: Loss::Bce };
    let network = spec.network().unwrap();
    network.weights_len() + network.site_len()
}

#[test]
fn the_papers_models_have_the_published_sizes() {
    let pgp = |location| parameters(Architecture::Pgp(Pgp::PAPER), 84, location);
    assert_eq!([Location::None, Location::Ldc, Location::Ldcai].map(pgp), [14_637, 42_861, 42_861]);
    assert_eq!(pgp(Location::Ai), 14_637 + 2 * 11 * 11 * 3 * 36);
    let vln = |location| parameters(Architecture::Vln(Vln::PAPER), 64, location);
    assert!((79_500..80_500).contains(&vln(Location::None)));
    assert_eq!(vln(Location::Ldc), vln(Location::None) + 2 * 64 * 64);
}

#[test]
fn warp_is_no_larger_than_the_papers_ladder() {
    for side in [64, 84] {
        let warp = Architecture::Warp(Warp::for_frame(Shape::new(side, side, 1)));
        assert!(parameters(warp, side, Location::Map) <= 103_000);
    }
}

#[test]
fn tensors_have_names_of_their_own_and_cover_the_parameters_exactly() {
    for_all(64, spec(), |spec| {
        let network = spec.network().unwrap();
        let (mut ends, mut names) = ([0, 0], std::collections::HashSet::new());
        for tensor in network.tensors() {
            let end = &mut ends[usize::from(tensor.is_per_site())];
            assert_eq!(tensor.range, *end..*end + tensor.dims.iter().product::<usize>());
            assert!(names.insert(tensor.to_string()));
            *end = tensor.range.end;
        }
        assert_eq!(ends, [network.weights_len(), network.site_len()]);
    });
}

#[test]
fn a_network_wired_at_compile_time_streams_like_one_wired_at_run_time() {
    const FRAME: Shape = Shape::new(24, 32, 1);
    const SPEC: Spec = Spec {
        architecture: Architecture::Warp(Warp::for_frame(FRAME)),
        frame: FRAME,
        location: Location::Map,
        loss: Loss::Mse,
    };
    static NETWORK: Network = match SPEC.network() {
        Ok(network) => network,
        Err(error) => panic!("{}", error.summary()),
    };
    let random = &mut Random::new(0);
    let trial = Trial::new(SPEC.network().unwrap(), random);
    let parameters = trial.parameters();
    let (mut fixed, mut arena) = ([0.0; NETWORK.arena_len(Room::Least)], Vec::new());
    let mut early = Stream::resume(Model::new(&NETWORK, parameters).unwrap(), &mut fixed).unwrap();
    let mut late =
        trial.stream(Setup { prepared: false, room: Room::Least, ..Setup::fastest() }, &mut arena);
    for frame in trial.frames(3, random).chunks(FRAME.len()) {
        assert_eq!(early.step(frame), late.step(frame));
    }
}
