-- The names that the game's scripts define, by which a missing name that the game has is told from
-- one that the game lacks too. Each list has a space before and after every name.

local mock = ...

local names = {}

-- The globals that the mock lacks, in every state and in each kind of state.
names.globals = {
  common = ' \z
    addLevelLog clearLevelLogs concatWorkBuffer deserializePackages detectGlobalWrites \z
    dumpToFile fillActionLabels fillActionLabelSimple formatTimeStringNow freqGenC gcinfo \z
    gcprobe getAllLevelIdentifiers getLevelLogs hex_dump intersectsRay_Capsule \z
    jitprobe json jsonEncodeWorkBuffer \z
    jsonReadFile jsonWriteFile loadIni lpack module newExponentialSmoothing \z
    newExponentialSmoothingT newFreqDetector newFreqExists newFreqFilter1 newKalmanAccel \z
    newLinearSmoothing newPIDParallel newPIDStandard newproxy newTemporalSigmoidSmoothing \z
    newTemporalSmoothing newTemporalSmoothingNonLinear newTemporalSpring readDictJSONTable \z
    readFile saveIni serializePackages simpleDebugText3d stringFormatWorkBuffer timeprobe \z
    timeprobeStart writeFile ',
  engine = ' \z
    addPrefab castRayDebug collisionReloadTest copyfile \z
    createPlayerSpawningData dirContent dumpGfxResourcesMemory extractVehicleData \z
    fileExistsOrNil fillVehicleSpawnOptionDefaults forEachAudioChannel getAllVehiclesByType \z
    getAudioChannelsVolume getComparisonOps getDateTimeUTCString getDirectories getDirs \z
    getFileSize getFunctionParameters getMaxVehicleAmount getRandomPaint \z
    getVehicleColor getVehicleColorPalette getVehiclePaint imageExistsDefault \z
    isOfficialContent isOfficialContentVPath isPlayerVehConfig parseISO8601Date \z
    popActionMap prefabIsChildOfGroup pushActionMap pushActionMapHighestPriority removePrefab \z
    sanitizeVehicleSpawnOptions scenetree_test_fields scenetree_tests screenshot \z
    serverConnection setAudioChannelsVolume setCEFFocus setSpawnpoint \z
    shouldHideUNRELIABLE spawnPrefab test_GE_fields test_lua testGBitmap \z
    testRaycasting testSounds testZIP the_high_sea_crap_detector TorqueScriptLua \z
    translateDistance translateVelocity ',
  vehicle = ' \z
    bdebug bullettime createCurve damageTracker energyStorage fire \z
    getContrastColor getContrastColorStringRGB HighPerfTimer lastDt material \z
    partCondition particlefilter particles props protocols PSItoPascal \z
    saveCompiledJBeam saveCompiledJBeamRecursive sensors sounds streams tableFromHeaderTable ',
}

-- The members of those modules whose members are all known.
names.members = {
  controller = ' \z
    beamBroke beamDeformed cacheAllControllerFunctions debugDraw getAllControllers \z
    getController getControllerSafe getControllersByType getControllersFromPath getState \z
    init initLastStage initSecondStage initSounds isFrozen isPhysicsStepUsed \z
    loadControllerExternal mainController nilController nodeCollision onCouplerAttached \z
    onCouplerDetached onCouplerFound onDeserialize onGameplayEvent onSerialize \z
    printDebugMethodCalls registerRelocatedController reset resetLastStage resetSecondStage \z
    resetSounds setFreeze setState settingsChanged unloadControllerExternal update updateGFX \z
    updateSimpleControlButtons updateWheelsIntermediate ',
  ['controller.mainController'] = ' \z
    brake clutchRatio cycleGearboxModes defaultOrder drivingAggression engineInfo \z
    fireEngineTemperature getState init initLastStage onDeserialize onSerialize order \z
    resetLastStage sendTorqueData setAggressionOverride setDefaultForwardMode \z
    setEngineIgnition setFreeze setGearboxMode setStarter setState settingsChanged shiftDown \z
    shiftDownOnDown shiftDownOnUp shiftingAggression shiftToGearIndex shiftUp shiftUpOnDown \z
    shiftUpOnUp smartParkingBrake throttle type updateGFX vehicleActivated ',
  debug = ' \z
    debug gethook getfenv getinfo getlocal getmetatable getregistry getupvalue setfenv \z
    sethook setlocal setmetatable setupvalue tracesimple upvalueid upvaluejoin ',
  os = ' \z
    date difftime execute exit getenv remove rename setlocale tmpname ',
  path = ' \z
    getCurrentPath is_file ',
  spawn = ' \z
    calculateRelativeVehiclePlacement clearCache placeTrailer preventPlayerSpawning \z
    safeTeleport setVehicleObject spawnCamera spawnPlayer spawnVehicle teleportToLastRoad \z
    teleportToLastRoadCallback ',
  thrusters = ' \z
    applyAccel applyImpulse applyImpulseBody applyVelocity getAccelDt init isPhysicsStepUsed \z
    reset update updateGFX ',
  wheel = ' \z
    absActive absFrequency absTime absTimer airSpeedCoreCooling angularVelocity \z
    angularVelocityBrakeCouple brakeCoolingArea brakeCoreEnergyCoef brakeCoreTemperature \z
    brakeDiameter brakeInputSplit brakeMass brakeMeltingPoint brakePressureDelay \z
    brakeSpecHeat brakeSplitCoef brakeSquealLoop brakeSquealVolumeSmoother \z
    brakeSurfaceEnergyCoef brakeSurfaceTemperature brakeThermalEfficiency brakeTorque \z
    brakeType brakeTypeCoreCoolingCoef brakeTypeSurfaceCoolingCoef brakeVentingCoef \z
    brakingTorque cid contactDepth contactMaterialID1 contactMaterialID2 coreData \z
    defaultBrakeInputUsageCoef deflatedTireAngle desiredBrakingTorque \z
    desiredMainBrakingTorque downForce downForceRaw downForceSmoother dynamicRadius \z
    dynamicRadiusSmoother enableBrakeThermals flatTireSound frictionTorque hasABS hasTire \z
    hubRadius inertia initialBrakeTorque initialParkingTorque invInitialBrakeTorque \z
    invRelativeBrakingTorqueCoef isBrakeMolten isBroken isPropulsed isSpeedo isTireDeflated \z
    kRadiationToAir kSurfaceToCore lastABSCoef lastAngularVelocity \z
    lastAngularVelocityBrakeCouple lastSideSlip lastSlip lastSlipError lastTorqueMode \z
    lastTreadContactNode name \z
    node1 node2 nodes obj oppositeWheelSide ownWheelSide padGlazingFactor \z
    padGlazingSusceptibility padMaterial parkingTorque peakForce pressureGroup \z
    pressureGroupId propulsionTorque radius rayCount rotatorType rotorMaterial slipEnergy \z
    slipErrorIntegral slipRatioTarget smokeParticleTick softnessCoef squealCoefGlazing \z
    squealCoefLowSpeed squealCoefNatural steamParticleTick thermalEfficiencyConfig \z
    tireSoundVolumeCoef tireVolume tireWidth torsionReactor torsionReactorIdx treadCoef \z
    treadNodes underwaterSurfaceCoolingCoef updateBrake updateBrakeABS updateBrakeNoABS \z
    useDefaultBrakeInput wheelDir wheelID wheelSection wheelSpeed wheelSpeedCoreCooling ',
  wheels = ' \z
    beamBroke init initSecondStage initSounds isPhysicsStepUsed nodeCollision reset \z
    resetABSBehavior resetSecondStage rotatorCount rotatorIDs rotators scaleBrakeTorque \z
    setABSBehavior settingsChanged setWheelBrakeUpdate setWheelRotatorType toggleABSBehavior \z
    treadNodeLookup updateABSCoef updateGFX updateThermalsGFX updateWheelTorques \z
    updateWheelVelocities wheelCount wheelIDs wheelPower wheelRotatorCount wheelRotatorIDs \z
    wheelRotators wheels wheelTorque ',
}

-- The names that the scripts of the newer releases add.
if mock.hasNewerHelpers() then
  local globals, members = names.globals, names.members
  globals.engine = globals.engine .. '\z
    canSpawnAnotherVehicle getOwningPrefab getOwningPrefabInstance loadPrefabv2Template \z
    logMemoryInfo moduleLoaderFallback PrefabV2 RenderViewManagerInstance serializeJsonToFile \z
    setMaxVehicleAmountForTraffic triggerDelayedStartGenerator VariableRegistry '
  -- The main controller of the newer releases is not known, so it may have any member.
  members['controller.mainController'] = nil
  members.spawn = members.spawn .. 'pickSpawnPoint '
  members.wheel = members.wheel .. '\z
    brakeElectricsName brakeGlowElectricsName brakeGlowTempEnd brakeGlowTempStart isPunctured \z
    punctureAngle punctureLeakRate startingPressure tirePunctureLoop tirePunctureSoundEvent '
  members.wheels = members.wheels .. 'brakeSurfaceTempOverride deflateAllTires deflateTire '
end

return names
