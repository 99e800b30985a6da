//! The core never touches the heap, even with its `std` feature.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;

use locdep_core::{Adam, Adapter, Clip, Gradients, Keep, Location, Room, Scoring, Tape};
use locdep_tests::random::{Random, for_all, spec};
use locdep_tests::site::{FRAME, SCHEDULE, Shipped, Thermal};
use locdep_tests::trial::{Setup, Trial};

thread_local! {
    /// For each thread, since tests run side by side.
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: both methods pass their arguments on to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations(work: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

#[test]
fn wiring_streaming_and_training_allocate_nothing() {
    assert_eq!(allocations(|| drop(black_box(vec![0_u8; 1]))), 1, "the counter works");
    for_all(24, spec(), |spec| {
        let (random, setup) = (&mut Random::new(0), Setup::fastest());
        let trial = Trial::new(spec.network().unwrap(), random);
        let (network, frames) = (&trial.network, trial.frames(4, random));
        let clip = Clip { frames: &frames, shown: 2, scoring: Scoring::CAUSAL, start: None };
        let sizes =
            [Keep::Everything, Keep::States].map(|keep| trial.tape_size(&clip, setup, keep));
        let zeros = |len| vec![0.0; len];
        let (mut arena, mut memory) = (Vec::new(), zeros(sizes[0].len(network)));
        let (mut ahead, mut saved) = (frames.clone(), zeros(network.state_len()));
        let (mut weights, mut prepared) = (trial.weights.clone(), zeros(network.prepared_len()));
        let (mut d_weights, mut d_location) = (zeros(weights.len()), zeros(network.location_len()));
        let mut moments = zeros(2 * weights.len());
        let mut stream = trial.stream(setup, &mut arena);
        let count = allocations(|| {
            black_box(spec.network().unwrap());
            stream.step(&frames[..spec.frame.len()]).unwrap();
            stream.look_ahead(&mut ahead, &mut saved).unwrap();
            stream.reset();
            for size in sizes {
                let both = &mut Gradients {
                    weights: Some(&mut d_weights),
                    location: Some(&mut d_location),
                };
                Tape::new(size, &mut memory)
                    .backpropagate(&trial.model(setup), &clip, both)
                    .unwrap();
            }
            Adam::new(1e-3).update(1, &mut weights, (&d_weights, 1.0), &mut moments).unwrap();
            network.prepare(&weights, &mut prepared).unwrap();
        });
        assert_eq!(count, 0);
    });
}

#[test]
fn learning_a_site_and_watching_it_allocate_nothing() {
    let (shipped, mut room) = (Shipped::new(Location::Map), Thermal::new(0));
    let frames: Vec<Vec<f32>> = (0..50).map(|_| room.frame()).collect();
    let mut arena = vec![0.0; Adapter::arena_len(&shipped.network, Room::Least)];
    let mut saved = vec![0; Adapter::saved_len(&shipped.network)];
    let count = allocations(|| {
        let mut adapter = Adapter::new(shipped.model(), SCHEDULE, &mut arena).unwrap();
        for frame in frames.iter().cycle().take(1600) {
            adapter.step(frame).unwrap();
            adapter.learn();
        }
        assert!(adapter.step(&[99.0; FRAME.len()]).unwrap().is_alarm());
        saved.copy_from_slice(adapter.save());
        adapter.restore(&saved).unwrap();
    });
    assert_eq!(count, 0);
}
