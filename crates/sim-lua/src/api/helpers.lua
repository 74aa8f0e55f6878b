-- Names the general helpers under `on_demand/`, each of which is loaded on its first use.

local mock = ...

mock.loadOnFirstUse('vectors', 'Point3F vec3 vec3toString')
mock.loadOnFirstUse('quaternions', 'quat QuatF quatFromAxisAngle quatFromDir quatFromEuler')
mock.loadOnFirstUse('stack_vectors', 'push3')
mock.loadOnFirstUse(
  'numbers',
  'biasFun biasGainFun biQuadratic bumpFun cardinalSpline catmullRom catmullRomCentripetal \z
  catmullRomChordal clamp conicBezier fsign getBlueNoise1d guardZero inverseLerp isinf isnan \z
  isnaninf lerp linearScale monotonicSteffen nanError quadraticBezier randomGauss3 \z
  randomState rescale round roundNear sigmoid1 sign sign2 signApply smootherstep \z
  smootheststep smoothmax smoothmin smoothstep square'
)
mock.loadOnFirstUse(
  'geometry',
  'altitudeOBB_Plane closestLinePoints closestLineSegmentPoints constainsCylinder_Point \z
  containsEllipsoid_Point containsOBB_OBB containsOBB_point containsOBB_Sphere \z
  containsSphere_OBB intersectsRay_Cylinder intersectsRay_Ellipsoid intersectsRay_OBB \z
  intersectsRay_Plane intersectsRay_Sphere intersectsRay_Triangle linePointFromXnorm \z
  OBBsquaredDistance overlapsOBB_OBB overlapsOBB_Plane overlapsOBB_Sphere'
)
mock.loadOnFirstUse(
  'newer_helpers',
  'closestLinePointsPointVec getTmpVec3 greyColor lineBB2d median3 median4 median5 pointBB2d \z
  resetTmpVec3 tableMergeRecursiveArray'
)
mock.loadOnFirstUse(
  'colors',
  'color colorGetRGBA colorHex HSVtoRGB ironbowColor jetColor parseColor rainbowColor \z
  RGBtoHSV tableToColor'
)
mock.loadOnFirstUse('text', 'bytes_to_string graphs lpad path rpad split stringHash trim')
mock.loadOnFirstUse(
  'collections',
  'arrayConcat arrayFindValueIndex arrayReverse arrayShuffle checkTableDataTypes flattenTable \z
  setDifference setEqual setUnion shallowcopy shuffledPairs sortedPairs tableContains \z
  tableContainsCaseInsensitive tableDepth tableEndC tableFindKey tableInsertC \z
  tableIsArraySlow tableIsDict tableIsEmpty tableKeys tableKeysSorted tableMerge \z
  tableMergeRecursive tableReadOnly tableRoundRobinKey tableSize tableSizeC \z
  tableValuesAsLookupDict unflattenTable'
)
mock.loadOnFirstUse(
  'serialization',
  '_kv deserialize jsonEncode jsonEncodePrefix jsonEncodePretty serialize'
)
mock.loadOnFirstUse('json_reader', 'jsonDecode')
mock.loadOnFirstUse('dumps', 'dump dumpNotNil dumps dumpsz dumpz')
mock.loadOnFirstUse('environments', 'getfenv require_optional rerequire setfenv unrequire')

if mock.id then
  for _, moduleName in ipairs { 'wheels', 'controller', 'controller.mainController' } do
    mock.getterFiles[moduleName] = 'vehicle_getters'
  end
else
  mock.loadOnFirstUse(
    'engine_helpers',
    'castRay checkVehicleProperty convertVehicleColorsToPaints \z
    convertVehicleIdKeysToVehicleNameKeys convertVehicleNameKeysToVehicleIdKeys \z
    createVehiclePaint deleteObject escape_magic generateObjectNameForClass getClosestVehicle \z
    getObjectByClass getObjectsByClass getSceneWaypointRadius invalidatePlayerVehicles \z
    invalidateVehicleCache newFPSLimiter queueCallbackInVehicle randomASCIIString replace_char \z
    setVehicleProperty spaceSeparated4Values stringToTable tableChooseRandomKey \z
    validateVehicleDataColor validateVehiclePaint vehicleMetallicPaintDataFromColor \z
    vehicleMetallicPaintString vehicleSetPositionRotation vehiclesIterator'
  )
  mock.loadOnFirstUse('spawn', 'spawn')
end

-- The game adds a few methods to strings.
setmetatable(string, {
  __index = function(_, name)
    return mock.loadFile('text')[name]
  end,
})
