//! The numbers of the fields in XLA's `hlo.proto` and `xla_data.proto`.

// A module with its configuration, and a module.
pub const MODULE: u32 = 1;
pub const COMPUTATIONS: u32 = 3;
pub const SCHEDULE: u32 = 7;
pub const OUTPUT_SHARDING: u32 = 12;
pub const PARAMETER_SHARDINGS: u32 = 14;

// A computation.
pub const INSTRUCTIONS: u32 = 2;
pub const COMPUTATION_ID: u32 = 5;

// An instruction.
pub const NAME: u32 = 1;
pub const OPCODE: u32 = 2;
pub const SHAPE: u32 = 3;
pub const TUPLE_INDEX: u32 = 13;
pub const AXES: u32 = 14;
pub const CALL_TARGET: u32 = 28;
pub const ID: u32 = 35;
pub const OPERANDS: u32 = 36;
pub const CONTROL_PREDECESSORS: u32 = 37;
pub const CALLED: u32 = 38;
pub const SHARDING: u32 = 40;
pub const BACKEND_CONFIG: u32 = 43;
pub const REPLICA_GROUPS: u32 = 49;
pub const PAIRS: u32 = 52;
pub const HAS_SIDE_EFFECT: u32 = 65;
pub const HAS_GLOBAL_IDS: u32 = 71;
pub const API_VERSION: u32 = 77;
pub const DEVICE_LIST: u32 = 87;

// A device list, a group in it, and groups that are cut from a transposed count.
pub const LISTED_GROUPS: u32 = 1;
pub const COUNTED_GROUPS: u32 = 2;
pub const MEMBERS: u32 = 1;
pub const GROUP_SIZE: u32 = 2;
pub const COUNT_SHAPE: u32 = 3;
pub const COUNT_ORDER: u32 = 4;

// A pair of a permute.
pub const SOURCE: u32 = 1;
pub const TARGET: u32 = 2;

// A shape, and its layout.
pub const ELEMENT_TYPE: u32 = 2;
pub const LENGTHS: u32 = 3;
pub const TUPLE_SHAPES: u32 = 4;
pub const LAYOUT: u32 = 5;
pub const MINOR_TO_MAJOR: u32 = 1;
